//! Whose keys sign a request to S3. The bucket and the sources of credentials are mocks on loopback.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;

use jitkit_cache::{Endpoint, Error, ErrorKind};
use jitkit_cache_s3::S3Backend;
use tempfile::TempDir;

use crate::promises::PATIENT;
use crate::record::{assert_fails, get};

const NO_SUCH_KEY: &str = "<Error><Code>NoSuchKey</Code></Error>";

/// A server with one answer, which keeps the head of each request in lower case.
struct Mock {
    url: String,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Mock {
    fn new(status: u16, body: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let head =
            format!("HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {}", body.len());
        let (answer, heads) = (format!("{head}\r\n\r\n{body}"), Arc::<Mutex<Vec<_>>>::default());
        let seen = heads.clone();
        thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let lines = BufReader::new(&client).lines().map_while(Result::ok);
                let head = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
                seen.lock().unwrap().push(head.to_lowercase());
                let _ = client.write_all(answer.as_bytes());
            }
        });
        Self { url, heads }
    }

    fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }
}

/// A home with these files in `.aws`, and a bucket that is empty.
struct Machine {
    home: TempDir,
    bucket: Mock,
}

impl Machine {
    fn new(files: &[(&str, &str)]) -> Self {
        let home = TempDir::new().unwrap();
        fs::create_dir(home.path().join(".aws")).unwrap();
        for (name, text) in files {
            fs::write(home.path().join(".aws").join(name), text).unwrap();
        }
        Self { home, bucket: Mock::new(404, NO_SUCH_KEY) }
    }

    fn open(&self, variables: &[(&str, &str)]) -> Result<S3Backend, Error> {
        let endpoint = Endpoint::new(format!("s3://b?endpoint={}", self.bucket.url));
        let home = self.home.path().to_str().unwrap();
        let always = [("HOME", home), ("AWS_EC2_METADATA_DISABLED", "true")];
        S3Backend::open_with(
            &endpoint.with_timeout(PATIENT),
            always.iter().chain(variables).copied(),
        )
    }

    /// The key and the region that sign a request, as `key/region`.
    #[track_caller]
    fn signer(&self, variables: &[(&str, &str)]) -> String {
        assert_eq!(get(&self.open(variables).unwrap()), Ok(None));
        let head = self.bucket.heads().pop().unwrap();
        let scope = Vec::from_iter(head.split_once("credential=").unwrap().1.split('/'));
        format!("{}/{}", scope[0], scope[2])
    }
}

fn keys(id: &str) -> String {
    format!("aws_access_key_id = {id}\r\naws_secret_access_key = secret\r\n")
}

fn handout(id: &str, expiration: &str) -> String {
    format!(
        r#"{{"AccessKeyId":"{id}","SecretAccessKey":"s","Token":"t","Expiration":"{expiration}"}}"#
    )
}

#[test]
fn keys_in_variables_come_first_then_the_chosen_profile_or_the_default() {
    let credentials = format!("\u{feff}[default]\r\n{}\r\n[ci]\r\n{}", keys("usual"), keys("ci"));
    let config = "[profile ci]\nregion = eu-west-1\n[profile empty]\nregion = eu-west-2";
    let machine = Machine::new(&[("credentials", &credentials), ("config", config)]);
    assert_eq!(machine.signer(&[]), "usual/us-east-1");
    assert_eq!(machine.signer(&[("AWS_PROFILE", "ci")]), "ci/eu-west-1");
    let own = [("AWS_PROFILE", "ci"), ("AWS_ACCESS_KEY_ID", "own"), ("AWS_SECRET_ACCESS_KEY", "s")];
    assert_eq!(machine.signer(&own), "own/eu-west-1");

    for (profile, why) in [("cj", "neither"), ("empty", "has no credentials")] {
        assert_fails(machine.open(&[("AWS_PROFILE", profile)]), ErrorKind::Invalid, why);
    }
}

#[cfg(unix)]
#[test]
fn a_profiles_command_is_obeyed_and_its_failure_is_no_reason_to_be_someone_else() {
    let config = format!(
        "[default]\n{}[profile a]\ncredential_process = echo '{}'\n\
         [profile b]\ncredential_process = sh -c 'echo log in first >&2; exit 3'",
        keys("usual"),
        handout("printed", "2999-01-01T00:00:00+02:00"),
    );
    let machine = Machine::new(&[("config", &config)]);
    let failing = machine.open(&[("AWS_PROFILE", "b")]).unwrap();
    assert_fails(get(&failing), ErrorKind::Denied, "log in first");
    assert_eq!(machine.bucket.heads().len(), 0);
    assert_eq!(machine.signer(&[("AWS_PROFILE", "a")]), "printed/us-east-1");
}

#[test]
fn a_containers_agent_gets_its_token_and_is_asked_again_only_near_the_expiry() {
    let machine = Machine::new(&[("token", "from-file\n")]);
    let file = machine.home.path().join(".aws/token").display().to_string();
    for (token, expiration, sent, asked) in [
        (("AWS_CONTAINER_AUTHORIZATION_TOKEN", "plain"), "2999-01-01T00:00:00Z", "plain", 1),
        (
            ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", &*file),
            "2001-01-01T00:00:00Z",
            "from-file",
            2,
        ),
    ] {
        let agent = Mock::new(200, &handout("task", expiration));
        let backend =
            machine.open(&[("AWS_CONTAINER_CREDENTIALS_FULL_URI", &agent.url), token]).unwrap();
        assert_eq!([get(&backend), get(&backend)], [Ok(None), Ok(None)]);
        assert!(machine.bucket.heads().pop().unwrap().contains("credential=task/"));
        assert_eq!(agent.heads().len(), asked);
        assert!(agent.heads()[0].contains(&format!("authorization: {sent}")));
    }
    let refusing = Mock::new(403, "");
    let backend = machine.open(&[("AWS_CONTAINER_CREDENTIALS_FULL_URI", &refusing.url)]).unwrap();
    assert_fails(get(&backend), ErrorKind::Denied, "the container's agent gives no credentials");
}

#[test]
fn a_web_identity_is_exchanged_for_keys() {
    let sts = Mock::new(
        200,
        "<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>\
         <SessionToken>t</SessionToken><SecretAccessKey>s</SecretAccessKey><AccessKeyId>pod</AccessKeyId>\
         <Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleWithWebIdentityResult>\
         </AssumeRoleWithWebIdentityResponse>",
    );
    let machine = Machine::new(&[
        ("token", "jwt"),
        ("credentials", &format!("[default]\n{}", keys("usual"))),
    ]);
    let file = machine.home.path().join(".aws/token").display().to_string();
    let variables = [
        ("AWS_WEB_IDENTITY_TOKEN_FILE", &*file),
        ("AWS_ROLE_ARN", "arn"),
        ("AWS_ENDPOINT_URL_STS", &sts.url),
    ];
    assert_eq!(machine.signer(&variables), "pod/us-east-1");
}

#[test]
fn an_answer_is_told_by_its_kind() {
    for (status, body, kind) in [
        (404, "<html>Not Found</html>", ErrorKind::Invalid),
        (503, "<Error><Code>SlowDown</Code></Error>", ErrorKind::Busy),
        (403, "<Error><Code>InvalidObjectState</Code></Error>", ErrorKind::Damaged),
    ] {
        let machine = Machine { bucket: Mock::new(status, body), ..Machine::new(&[]) };
        assert_fails(get(&machine.open(&[("AWS_SKIP_SIGNATURE", "true")]).unwrap()), kind, "");
    }
}
