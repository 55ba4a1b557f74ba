use proptest::prelude::*;

use super::super::secrets::{mask, scrub};

/// Made up. Keys are put together here so that scanners do not take this file for a leak.
const BODY: &str = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6";
const HEX: &str = "5d41402abc4b2a76b9719d911017c592";

#[test]
fn secrets_are_masked_and_their_surroundings_stay() {
    let prefixed = [
        "ghp_",
        "github_pat_",
        "glpat-",
        "sk-ant-api03-",
        "sk-proj-",
        "sk_live_",
        "xoxb-",
        "npm_",
        "hf_",
    ];
    let keys = prefixed.map(|prefix| ("key @ used", format!("{prefix}{BODY}")));
    let others = [
        ("id @.", "AKIA".to_owned() + "IOSFODNN7EXAMPLE"),
        ("got @", format!("eyJ{BODY}.eyJ{BODY}.{BODY}")),
        ("postgres://app:@\u{1}db/x", "hunter2".into()),
        ("redis://:@\u{1}cache", "p@ss".into()),
        ("export DB_PASSWORD=@ && run", "letmein".into()),
        ("AWS_SECRET_ACCESS_KEY = \"@\"", format!("{BODY}/+")),
        ("{\"client_secret\": \"@\", \"id\": 1}", BODY.into()),
        (r#"{\"apiKey\":\"@\"}"#, BODY.into()),
        ("  password: @", "hunter22".into()),
        ("https://example.com/?access_token=@&page=2", BODY.into()),
        ("curl -H 'Authorization: Bearer @' x", BODY.into()),
        ("Authorization: Basic @", "YWxpY2U6aHVudGVyMg==".into()),
        ("curl -u alice:@ x", "hunter2".into()),
        ("login --password @ --quiet", "letmein".into()),
        ("//example.com/:_authToken=@", BODY.into()),
        ("AZURE_OPENAI_KEY=@", HEX.into()),
        ("SUPABASE_SERVICE_ROLE_KEY: @", BODY.into()),
        (
            "{ mapsKey: '@' }",
            "3f2b8c1e-77aa-4d09-b1c4-5e6f7a8b9c0d".into(),
        ),
        ("Ocp-Apim-Subscription-Key: @", HEX.into()),
        ("DEPLOY_KEY=@", "qwhzkrmvbnxlpdtsgfjc".into()),
        ("https://example.com/?key=@&page=2", HEX.into()),
        ("TOKEN_FOR_CI=@", HEX.into()),
        ("DEVOPS_PAT=@", BODY.into()),
        ("secret: @", "qwhzkrmvbnxlpdtsgfjc".into()),
        ("DB_PASSWORD_PROD=@", "letmein".into()),
        ("DB_PW=@; run", "let&me;in".into()),
        ("USER=me PASS=@ run", "letmein".into()),
        ("  POSTGRES_PASSWORD: @\r\n", "mysecretpassword".into()),
        ("password = @ # mine", "correct-horse".into()),
        ("host=db password=@ user=app", "correct_horse".into()),
        ("Server=db;Pwd=@;Uid=app", "letmein".into()),
        ("mysql -u app -p@ shop", "letmein".into()),
        ("sshpass -p '@' ssh db", "letmein".into()),
        ("CREATE USER app WITH PASSWORD '@';", "letmein".into()),
        ("machine db login app password @", "letmein".into()),
        ("<password>@</password>", "letmein".into()),
    ];
    for (template, secret) in keys.into_iter().chain(others) {
        let with = |value: &str| template.replace('@', value).replace('\u{1}', "@");
        assert_eq!(mask(with(&secret)), with("[masked]"));
    }
}

#[test]
fn a_private_key_is_masked_whole_cut_off_escaped_or_numbered() {
    let begin = concat!("-----BEGIN RSA PRIVATE", " KEY-----");
    for text in [
        format!("{begin}\n{BODY}\n{BODY}==\n-----END RSA PRIVATE KEY-----"),
        format!("{begin}\n{BODY}"),
        format!(r"{begin}\n{BODY}\n{BODY}\n"),
        format!("     1\t{begin}\n     2\t{BODY}\n     3\t{BODY}"),
        format!("+{begin}\r\n+{BODY}\r\n+{BODY}"),
    ] {
        let masked = mask(text);
        assert!(
            masked.contains("[masked]") && !masked.contains(&BODY[..8]),
            "{masked}"
        );
    }
}

#[test]
fn hashes_ids_code_and_placeholders_stay() {
    for text in [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
        "id 01a2ae19-8cd3-71a2-95d2-892258a86e37",
        "branch task-0123456789abcdefghijklmn",
        "let token = lexer.next();",
        "password: string;",
        "if token == other {",
        "max_tokens=4096",
        "SORT_KEY=created_at",
        "STORAGE_KEY = 'app.userSettingsPanel.v2'",
        "CACHE_KEY=5d41402abc4b2a76b9719d911017c592",
        "key: 5d41402abc4b2a76b9719d911017c592",
        "monkey=5d41402abc4b2a76b9719d911017c592",
        "token_hash=5d41402abc4b2a76b9719d911017c592",
        "PASSWORD_FILE=/run/secrets/database",
        "PASSWORD_MIN_LENGTH=twelve",
        "self.password = new_password",
        "password = form.secret",
        "    password: SecretStr",
        "{ password: hashed, name }",
        "invalid password: must be longer",
        "--- PASS: TestLogin",
        "PWD=/home/app",
        "login with password authentication",
        "postgres://<user>:<password>@localhost",
        "mysql -u app -p shop",
        "unexpected token: src/app.ts:12:4",
        "TOKEN=$GITHUB_TOKEN ./deploy",
        "https://user:${PASSWORD}@example.com",
        "http://localhost:8080/a@b",
        "docker run -u 1000:1000 app",
        r#"line("password=" + password + "\n")"#,
    ] {
        assert_eq!(mask(text.into()), text);
    }
}

#[test]
fn colour_cannot_hide_a_secret() {
    assert_eq!(
        scrub(format!("\x1b[31mghp_\x1b[0m{BODY}\x1b]0;title\x07!")),
        "[masked]!"
    );
}

proptest! {
    #![proptest_config(super::seeded(256))]

    #[test]
    fn a_key_is_masked_whatever_surrounds_it(
        before in r#"(token=|"|'|://|a:|Bearer |\PC|\n| ){0,8}"#,
        after in r#"("|@|\PC|\n| ){0,8}"#,
    ) {
        let masked = scrub(format!("{before} ghp_{BODY} {after}"));
        prop_assert!(!masked.contains(BODY), "{masked}");
    }
}
