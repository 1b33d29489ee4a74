use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const VALUE: &str = "dummy-Zq81mPw4Tn07xKe5";
const RANDOM: &str = "Zq81mPw4Tn07xKe5Lb39cHd6Rv20sYf8Gj4A";

fn from_file(name: &str, content: &str, audience: Audience) -> Secrets {
    let mut gatherer = Gatherer::default();
    gatherer.file(name, content, audience);
    gatherer.finish(&[]).unwrap()
}

fn from_env(content: &str) -> Secrets {
    from_file(".env", content, Audience::Tests)
}

fn private_key() -> String {
    let kind = "PRIVATE KEY";
    format!(
        "-----BEGIN {kind}-----\n{RANDOM}{RANDOM}\nn{RANDOM}/+\nAbCd1234EfGh==\n-----END {kind}-----\n"
    )
}

#[test]
fn a_secret_is_known_for_certain_however_its_file_spells_it() {
    let short = "pa$$-w0rd";
    for (name, shape) in [
        (".env", "export API_KEY='{}' # note\r\n"),
        (".env", "A=1\r\nAPI_KEY={} # note\r\nB=2"),
        (".env", "DATABASE_URL=postgres://me:{}@db/x\n"),
        (".env", "DB=Server=db;Password={};Port=1\n"),
        (".env", "API=https://host/v1?token={}&x=1\n"),
        (".npmrc", "//host/:_authToken={}\n"),
        ("a.json", r#"{"web":{"client_id":"shop","clientSecret":"{}"}}"#),
        ("a.yml", "db:\n  - password: {}\n"),
        ("a.toml", "[db]\npassword = \"{}\"\n"),
        ("a.xml", "<server><password>{}</password></server>"),
        ("a.config", r#"<add key="ApiKey" value="{}"/>"#),
        ("a.php", "define('DB_PASSWORD', '{}');"),
        ("netrc", "machine db login shop password {}\n"),
        (".pgpass", "db:5432:shop:me:{}\n"),
        ("master.key", "{}\n"),
    ] {
        for value in [VALUE, short] {
            let found = from_file(name, &shape.replace("{}", value), Audience::Tests)
                .find(value.as_bytes());
            let found: Vec<_> = found.into_iter().map(|it| (it.at, it.is_certain)).collect();
            assert_eq!(found, [(0..value.len(), true)], "{shape} with {value}");
        }
    }
}

#[test]
fn a_random_string_under_any_name_is_masked_and_not_held_for_certain() {
    let secrets = from_env(&format!("MAPS={RANDOM}\nPUBLIC_ID=x{VALUE}\n"));
    assert_eq!(secrets.mask(&format!("{RANDOM} x{VALUE}")), format!("[masked:.env] x{VALUE}"));
    assert!(!secrets.find(RANDOM.as_bytes())[0].is_certain);
}

#[test]
fn masks_leave_ordinary_words_and_numbers_alone() {
    let secrets = from_env(
        "POSTGRES_PASSWORD=password\nTOKEN_LIMIT=128000\nPIN_SECRET=200000\nDB_PASS=sunshine\n\
         API_KEY=your-api-key-here\nAUTH_URL=http://localhost:3000\nSORT_KEY=created_at\nJWT_SECRET=${OTHER_ONE}\n",
    );
    let text = r#"A password reset in sunshine, created_at, your-api-key-here at http://localhost:3000 ${OTHER_ONE} {"window":128000,"max":200000}"#;
    assert_eq!(secrets.mask(text), text);
    assert_eq!(secrets.mask("DB_PASS=sunshine"), "DB_PASS=[masked:DB_PASS]");
}

#[test]
fn credentials_in_json_do_not_mask_the_json_around_them() {
    let json = format!("{{\n \"type\": \"service_account\",\n \"private_key_id\": \"{VALUE}\"\n}}");
    let secrets = Secrets::among([("GOOGLE_CREDENTIALS".to_owned(), json.clone())]).unwrap();
    assert_eq!(secrets.mask(&json), json.replace(VALUE, "[masked:private_key_id]"));
}

#[test]
fn a_mask_is_undone_only_for_what_a_test_could_read_anyway() {
    let mut gatherer = Gatherer::default();
    gatherer.file(".env", "A_KEY=copied-1\nGH_TOKEN=forges-2\n", Audience::Tests);
    gatherer.file("b.env", "A_KEY=copied-3\nB_KEY=forges-4\n", Audience::Tests);
    gatherer.file(".env.prod", "C_KEY=closed-5\nD_KEY=in-test-6\n", Audience::Owner);
    gatherer.variable("FORGE_TOKEN", "forges-4", Audience::Roll);
    let secrets = gatherer.finish(&["D_KEY=in-test-6 make test"]).unwrap();
    let masked = secrets.mask("copied-1 forges-2 copied-3 forges-4 closed-5 in-test-6");
    assert_eq!(masked.matches("[masked:").count(), 6);
    assert_eq!(
        secrets.reveal(&masked),
        "copied-1 [masked:GH_TOKEN] copied-3 [masked:B_KEY] [masked:C_KEY] in-test-6"
    );
}

#[test]
fn common_tokens_are_known_by_shape_and_their_placeholders_are_not() {
    let secrets = Secrets::among([]).unwrap();
    let aws = format!("AKIA{}", RANDOM[..16].to_uppercase());
    for token in ["ghp_", "sk-ant-api03-", "sk-proj-", "sk_live_", "xoxb-", "npm_"]
        .map(|prefix| format!("{prefix}{RANDOM}"))
        .into_iter()
        .chain([aws])
    {
        let masked = secrets.mask(&format!(r#""a\n{token}""#));
        assert!(masked.starts_with(r#""a\n[masked:"#) && masked.ends_with("]\""), "{masked}");
        assert_eq!(secrets.reveal(&masked), format!(r#""a\n{token}""#));
    }
    let harmless = format!(
        "ghp_{} AKIA{}EXAMPLE task-{RANDOM} -----BEGIN PRIVATE KEY----- then code",
        "x".repeat(36),
        "IOSFODNN7"
    );
    assert_eq!(secrets.mask(&harmless), harmless);
}

#[test]
fn a_private_key_is_masked_in_a_file_a_diff_and_json() {
    let (secrets, key) = (Secrets::among([]).unwrap(), private_key());
    let diff: String = key.lines().map(|line| format!("+{line}\n")).collect();
    let json = serde_json::to_string(&key).unwrap();
    for text in [&key, &diff, &json] {
        let masked = secrets.mask(text);
        assert!(!masked.contains(&RANDOM[..12]) && !masked.contains("AbCd1234"), "{masked}");
    }
    assert!(secrets.mask(&diff).lines().all(|line| line.starts_with('+')));
    assert_eq!(serde_json::from_str::<String>(&secrets.mask(&json)).unwrap().lines().count(), 5);
    assert_eq!(Secrets::settled_length(format!("one\n{}", &key[..101]).as_bytes()), 4);
    assert_eq!(Secrets::settled_length(key.as_bytes()), key.len());
}

#[test]
fn only_secret_looking_variables_are_kept_from_tests() {
    let token = format!("ghp_{RANDOM}");
    for (name, value) in [
        ("DB_PASSWORD", "password"),
        ("PGPASSWORD", "x"),
        ("DB", "pg://a:b@c"),
        ("CI_THING", &token),
    ] {
        assert!(looks_secret(name, value), "{name}");
    }
    for name in [
        "GIT_AUTHOR_NAME",
        "PWD",
        "PATH",
        "SSH_AUTH_SOCK",
        "TOKEN_LIMIT",
        "GIT_CONFIG_KEY_0",
        "XAUTHORITY",
    ] {
        assert!(!looks_secret(name, "value"), "{name}");
    }
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_masked_event_is_still_json_and_has_lost_the_secret(
        secret in r#"[A-Z]{3}[0-9]{5}[a-z"\\,:{}é]{2,12}"#,
        around in ".{0,20}",
        number in 0u64..10_000_000,
    ) {
        let variables = [("API_KEY", secret.clone()), ("MAX_TOKEN", number.to_string())];
        let secrets = Secrets::among(variables.map(|(name, value)| (name.to_owned(), value))).unwrap();
        let event = serde_json::json!({"text": format!("{around} {secret} {around}"), "tokens": number});
        let masked: serde_json::Value = serde_json::from_str(&secrets.mask(&event.to_string())).unwrap();
        prop_assert_eq!(&masked["text"], &format!("{around} [masked:API_KEY] {around}"));
        prop_assert_eq!(&masked["tokens"], number);
    }

    #[test]
    fn any_file_can_be_read_for_secrets(content in r#"(KEY|password|[=: "'\n{}<>@/\\é]|://|[a-z0-9]{1,9}){0,30}"#) {
        let secrets = from_env(&content);
        prop_assert!(secrets.find(content.as_bytes()).iter().all(|found| content.get(found.at.clone()).is_some()));
    }
}
