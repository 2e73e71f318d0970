//! Secrets that their own form gives away: vendors' keys, JWTs, bearer tokens, private keys and
//! passwords in URLs.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::scan::{after, before, leading, pattern};

/// How keys start, which symbols may follow besides letters and digits, and how many characters at
/// least.
const KEY_FORMS: [(&str, &str, usize); 6] = [
    // OpenAI, Anthropic and their likes; GitLab; Slack; Google; PyPI; xAI; Perplexity; NVIDIA
    (
        "sk-|glpat-|glrt-|xoxb-|xoxp-|xoxa-|xoxr-|xoxs-|xapp-|\
         AIza|GOCSPX-|pypi-Ag|xai-|pplx-|nvapi-",
        "_-",
        16,
    ),
    // Stripe; GitHub
    ("sk_live_|sk_test_|rk_live_|rk_test_|whsec_|ghp_|gho_|ghr_|ghs_|ghu_|github_pat_", "_", 12),
    // Hugging Face; npm; Groq; Replicate; DigitalOcean; Shopify; Linear; Notion; Databricks;
    // Mailgun
    ("hf_|npm_|gsk_|r8_|dop_v1_|shpat_|shpss_|lin_api_|ntn_|dapi|key-", "", 28),
    // AWS; Alibaba Cloud; Tencent Cloud
    ("AKIA|ASIA|LTAI|AKID", "", 12),
    // JWTs and other JSON in base64; SendGrid; Google OAuth; HashiCorp Vault
    ("eyJ|SG.|ya29.|hvs.", "_-.", 20),
    // Bearer tokens; Slack's webhooks. A start that ends in a space or a slash stays visible.
    ("Bearer |bearer |BEARER |hooks.slack.com/services/", "_-.~+/=", 8),
];

/// Every key or token with a known start.
pub(super) fn keys(text: &str) -> impl Iterator<Item = Range<usize>> {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&KEY_FORMS.map(|(starts, ..)| starts).join("|").replace('.', r"\."))
    });
    let mut done = 0;
    START.find_iter(text).filter_map(move |start| {
        if start.start() < done
            || before(text, start.start()).ends_with(|c: char| c.is_ascii_alphabetic())
        {
            return None;
        }
        let (_, symbols, fewest) =
            KEY_FORMS.iter().find(|(starts, ..)| starts.split('|').any(|s| s == start.as_str()))?;
        let body =
            leading(after(text, start.end()), |c| c.is_ascii_alphanumeric() || symbols.contains(c));
        done = start.end() + body.len();
        let body = body.trim_end_matches('.');
        let first = if start.as_str().ends_with([' ', '/']) { start.end() } else { start.start() };
        (body.len() >= *fewest && looks_random(body)).then_some(first..start.end() + body.len())
    })
}

/// Every private key in PEM armour.
pub(super) fn private_keys(text: &str) -> impl Iterator<Item = Range<usize>> {
    // A block that was cut off before its last line ends with its base64.
    static PRIVATE_KEY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----",
            r#"(?:(?:-{0,4}[^-"])*-----END [A-Z0-9 ]*-----|(?:[[:space:]]*[[:alnum:]+/=]{16,})+)"#,
        ))
    });
    PRIVATE_KEY.find_iter(text).map(|block| block.range())
}

/// The password of every `scheme://user:password@host`, in order.
pub(super) fn url_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    // After a digit the colon may start a port, and then a path or a query ends the search.
    static USER_INFO: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r#"://[!-~&&[^:/"\[]]*:"#,
            r#"(?:[0-9][!-~&&[^"/?,]]*|[!-~&&[^0-9"/]][!-~&&[^"@]]*(?:@[!-~&&[^"/?,]]*)?)@"#,
        ))
    });
    USER_INFO.find_iter(text).filter_map(|found| {
        let (_, password_and_at) = found.as_str().strip_prefix("://")?.split_once(':')?;
        Some(found.end() - password_and_at.len()..found.end() - 1)
    })
}

/// Tells a key from words such as `sk-learn-compatible-api`.
fn looks_random(key: &str) -> bool {
    let mut words = key.split(['-', '_']);
    words.any(|word| word.len() >= 20)
        || key.bytes().skip(1).any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())
}
