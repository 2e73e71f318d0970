//! The demo, with the default embedded model.
#![cfg(test)]

use std::process::Command;

#[test]
#[ignore = "downloads the default model, 3.4 GB"]
fn the_default_model_answers_through_a_real_tool_call() {
    for question in
        ["What did the customer with phone 13800138000 order?", "帮我查一下用户 13800138000 的订单"]
    {
        let demo =
            Command::new(env!("CARGO_BIN_EXE_cloister-demo")).arg(question).output().unwrap();
        let shown = String::from_utf8(demo.stdout).unwrap();
        assert!(demo.status.success(), "{}", String::from_utf8_lossy(&demo.stderr));
        let between = |from, to| shown.split_once(from).unwrap().1.split(to).next().unwrap();

        let model = between("The model saw", "The tool got");
        assert!(
            model.contains("called: query_user_orders") && model.contains("[PHONE_1]"),
            "{shown}"
        );
        for hidden in ["13800138000", "13900139000", "Zhang", "example.com", "4111"] {
            assert!(!model.contains(hidden), "{shown}");
        }
        assert_eq!(
            between("The tool got", "The host saw").trim(),
            r#"POST /orders {"phone":"13800138000"}"#
        );
        assert!(between("The host saw", "You got back").contains("found none"), "{shown}");
        let answer = between("You got back", "\0").to_lowercase();
        assert!(
            ["keyboard", "键盘", "a-1001"].iter().any(|order| answer.contains(order)),
            "{shown}"
        );
    }
}
