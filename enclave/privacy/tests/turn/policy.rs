//! Cedar policies, roles and tiers.

use std::sync::Mutex;
use std::time::SystemTime;

use cloister_privacy::policy::Clock;
use cloister_protocol::manifest::{Name, Tool};

use super::offer::{Site, monday, names, user};
use super::*;

const ALL: &str = "permit (principal, action, resource);\n";

fn forbidding(condition: &str) -> String {
    format!("{ALL}forbid (principal, action, resource) when {{ {condition} }};")
}

#[test]
fn a_policy_sees_the_user_the_tool_the_action_and_the_time() {
    let skill = "tier = 'full'\nskills.post = { tools = ['mail', 'orders'], words = ['post'] }";
    let mut ana = user("ana", &["hr"]);
    ana.attrs.insert("site".into(), "上海".into());
    for (condition, left) in [
        (r#"principal == User::"ana" && resource == Tool::"clock""#, "orders mail salary"),
        (r#"principal.name like "b*""#, "clock orders mail salary"),
        (r#"principal in Role::"hr" && resource.name like "*l*""#, "orders"),
        (r#"principal.hasTag("site") && principal.getTag("site") == "上海""#, ""),
        (r#"principal.hasTag("grade")"#, "clock orders mail salary"),
        ("resource.sensitive", "clock orders mail"),
        ("resource.cost > 4", "clock orders mail"),
        (r#"resource.risk == Risk::"high""#, "clock orders salary"),
        (r#"resource in Knowledge::"staff""#, "clock orders mail"),
        ("resource has knowledge", "clock orders mail"),
        (r#"resource in Skill::"post""#, "clock salary"),
        (r#"action == Action::"read""#, "mail"),
        (r#"context.hour == 9 && context.weekday == Day::"monday""#, ""),
        (r#"context.now == datetime("2027-01-04T09:30:00Z")"#, ""),
    ] {
        let site = Site::new(skill, Some(&forbidding(condition)));
        assert_eq!(site.offer(&ana, monday(9, 30)), left, "{condition}");
    }
}

#[test]
fn neither_roles_nor_a_policy_widens_the_other() {
    let now = monday(9, 0);
    assert_eq!(Site::new("", Some(ALL)).offer(&user("bo", &[]), now), "clock orders mail");
    let clock = r#"permit (principal, action, resource == Tool::"clock");"#;
    assert_eq!(Site::new("", Some(clock)).offer(&user("ana", &["hr"]), now), "clock");
}

#[test]
fn a_forbid_that_cannot_be_evaluated_denies() {
    let site = Site::new("", Some(&forbidding("resource.cost * 9223372036854775807 < 0")));
    assert_eq!(site.offer(&user("ana", &["hr"]), monday(9, 0)), "clock orders mail");
}

#[test]
fn a_remembered_decision_is_never_that_of_another_token_or_time() {
    let site = Site::new("", Some(r#"permit (principal in Role::"hr", action, resource);"#));
    for (roles, tools) in [(&["hr"][..], 4), (&[], 0), (&["hr"], 4)] {
        assert_eq!(site.offer(&user("ana", roles), monday(9, 0)).split_whitespace().count(), tools);
    }
    for (keys, condition, (hour, minute)) in [
        ("", "context.hour >= 17", (17, 0)),
        ("utc_offset = 5.5", "context.hour >= 17", (11, 30)),
        ("utc_offset = 8", r#"context.weekday == Day::"tuesday""#, (16, 0)),
        ("", r#"context.now.toTime() >= duration("9h20m")"#, (9, 20)),
        ("", r#"{ all: context }.all.now.toTime() >= duration("9h20m")"#, (9, 20)),
    ] {
        let (site, ana) = (Site::new(keys, Some(&forbidding(condition))), user("ana", &[]));
        let from = monday(hour, minute);
        let before = from - std::time::Duration::from_secs(1);
        let offers = [before, from, before].map(|time| site.offer(&ana, time));
        assert_eq!(offers, ["clock orders mail", "", "clock orders mail"], "{condition}");
    }
}

#[test]
fn a_call_is_decided_by_its_own_time() {
    struct Hands(Mutex<Option<SystemTime>>);
    impl Clock for Hands {
        fn now(&self) -> Option<SystemTime> {
            *self.0.lock().unwrap()
        }
    }
    let site = Site::new("", Some(&forbidding("context.hour >= 17")));
    let (ana, hands) = (user("ana", &[]), Hands(Some(monday(16, 59)).into()));
    let mut turn = site.ask(&["Hi"]);
    let gate = Gate::among(&site.manifest.tools, site.access(&ana, &hands), &turn);
    assert!(gate.release(&proposed("clock", "{}"), &mut turn).is_ok());
    for later in [Some(monday(17, 0)), None] {
        *hands.0.lock().unwrap() = later;
        assert_eq!(
            gate.release(&proposed("clock", "{}"), &mut turn).unwrap_err(),
            Refusal::NoLonger
        );
    }
}

#[test]
fn a_clients_tool_passes_the_same_policy() {
    let (name, tool) = (Name::try_from("shell".to_owned()).unwrap(), Tool::default());
    for (condition, left) in [
        ("!resource.listed", ""),
        (r#"resource.name == "shell""#, ""),
        (r#"action == Action::"write""#, ""),
        ("resource.sensitive", "shell"),
    ] {
        let (site, ana, now) =
            (Site::new("", Some(&forbidding(condition))), user("ana", &[]), monday(9, 0));
        let gate = Gate::among([(&name, &tool)], site.access(&ana, &now), &site.ask(&["Hi"]));
        assert_eq!(names(gate.tools()), left, "{condition}");
    }
}

#[test]
fn a_slip_in_a_policy_is_an_error_with_its_line() {
    for (policy, cause) in [
        (forbidding("resource.sensitve"), "did you mean `sensitive`?"),
        (forbidding("resource.sensitive &&"), "unexpected token"),
        (forbidding(r#"resource == Tool::"salry""#), "no tool `salry`; did you mean `salary`?"),
        (forbidding(r#"resource in Skill::"pay""#), "no skill `pay`"),
        (forbidding(r#"resource in Knowledge::"stuff""#), "did you mean `staff`?"),
        (forbidding(r#"context.weekday == Day::"Sunday""#), "Sunday"),
        (forbidding(r#"resource.risk == "high""#), "not compatible"),
        (forbidding(r#"principal.getTag("site") == "a""#), "hasTag"),
        (forbidding("principal has department"), "impossible"),
        (format!("{ALL}forbid (principal, action == Action::\"delete\", resource);"), "delete"),
        (format!("{ALL}forbid (principal == ?principal, action, resource);"), "template"),
    ] {
        let error = Site::try_new("", Some(&policy)).err().unwrap().to_string();
        assert!(error.starts_with("policy: p.cedar: line 2: ") && error.contains(cause), "{error}");
    }
    let error = |policy: &str| Site::try_new("", Some(policy)).err().unwrap().to_string();
    assert!(error("forbid (principal, action, resource);").contains("no `permit`"));
    let deep = format!("{}true{}", "(".repeat(50_000), ")".repeat(50_000));
    assert!(error(&forbidding(&deep)).contains("depth"));
}

#[test]
fn a_policy_nested_up_to_its_limit_is_evaluated() {
    let chain = |length| {
        let names: Vec<_> = (0..length).map(|n| format!("principal.name == \"u{n}\"")).collect();
        Site::try_new("", Some(&forbidding(&names.join(" || ")))).ok()
    };
    let (length, site) = (1..100).map_while(|n| Some((n, chain(n)?))).last().unwrap();
    assert_eq!(length, 20);
    assert_eq!(site.offer(&user("u19", &[]), monday(9, 0)), "");
    assert_eq!(site.offer(&user("u20", &[]), monday(9, 0)), "clock orders mail");
}

#[test]
fn the_high_tier_offers_nothing_risky_and_nothing_sensitive_that_is_exact() {
    let site = Site::new("tier = 'high'", Some(ALL));
    assert_eq!(site.offer(&user("ana", &["hr"]), monday(9, 0)), "clock orders");
}

#[test]
fn the_high_tier_offers_a_sensitive_tool_whose_results_are_all_noised() {
    let mean = "tier = 'high'\n[tools.mean]\nurl = 'https://a.example'\nsensitive = true\n\
                budget = 2.0\nresult.mean = { noise = { epsilon = 0.5, sensitivity = 10 } }";
    for (more, tools) in [
        ("", "mean clock orders"),
        ("result.top = 'verbatim'", "clock orders"),
        ("exhausted.mean = { range = 1000 }", "clock orders"),
    ] {
        let site = Site::new(&format!("{mean}\n{more}"), None);
        assert_eq!(site.offer(&user("ana", &[]), monday(9, 0)), tools, "{more}");
    }
}
