//! Secrets that their own form gives away: vendors' keys, JWTs, bearer tokens, private keys and passwords in URLs.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::scan::{pattern, trailing};

/// No form asks for anything after a repetition without bound: one that failed late would make the search quadratic.
const KEY_FORMS: [&str; 10] = [
    // OpenAI, Anthropic and their likes; GitLab; Slack; Google; PyPI; xAI; Perplexity; NVIDIA
    r"(?:sk-|glpat-|glrt-|xox[abeprs]-|xapp-|AIza|GOCSPX-|pypi-Ag|xai-|pplx-|nvapi-)[\w-]{16,}",
    // Stripe; GitHub
    r"(?:[sr]k_(?:live|test)_|whsec_|gh[oprsu]_|github_pat_)\w{12,}",
    // Hugging Face; npm; Groq; Replicate; DigitalOcean; Shopify; Linear; Notion; Databricks; Mailgun
    r"(?:hf_|npm_|gsk_|r8_|do[opr]_v1_|shp(?:at|ca|pa|ss)_|lin_api_|ntn_|dapi|key-)[[:alnum:]]{28,}",
    // AWS
    r"A[KS]IA[A-Z0-9]{16,}",
    // Alibaba Cloud; Tencent Cloud
    r"(?:LTAI|AKID)[[:alnum:]]{12,}",
    // SendGrid; Google OAuth; HashiCorp Vault
    r"(?:SG|ya29|hvs)\.[\w-]{20,}(?:\.[\w-]+)*",
    // Twilio
    r"SK[0-9a-f]{32}",
    // Slack's webhooks
    r"hooks\.slack\.com/services/[\w/]{20,}",
    // JWTs, and anything else that is JSON in base64
    r"eyJ[\w-]{12,}(?:\.{1,2}[\w-]{2,})*",
    // The token is what follows the space.
    r"(?:[Bb]earer|BEARER) [\w~+/-](?:\.?[\w~+/-]){7,}=*",
];

/// Every key, token and private key.
pub(super) fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    static KEY: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!(r"(?-u)\b(?:{})", KEY_FORMS.join("|"))));
    // A block that was cut off before its last line ends with its base64.
    static PRIVATE_KEY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----",
            r#"(?:(?:-{0,4}[^-"])*-----END [A-Z0-9 ]*-----|(?:[[:space:]]*[[:alnum:]+/=]{16,})+)"#,
        ))
    });
    let keys = KEY.find_iter(text).filter_map(|found| {
        let key = trailing(found.as_str(), |c| c != ' ');
        looks_random(key).then(|| found.end() - key.len()..found.end())
    });
    keys.chain(PRIVATE_KEY.find_iter(text).map(|block| block.range()))
}

/// The password of every `scheme://user:password@host`, in order.
pub(super) fn url_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    // After a digit the colon may start a port, and then a path or a query ends the search.
    static USER_INFO: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"://[!-~&&[^:/"\[]]*:(?:[0-9][!-~&&[^"/?,]]*|[!-~&&[^0-9"/]][!-~&&[^"@]]*(?:@[!-~&&[^"/?,]]*)?)@"#,
        )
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
