//! Choosing whose credentials to use. A source that is set up in part is an error, and never a
//! reason to try the next.

use object_store::aws::AwsCredential;
use url::{Host, Url};

use crate::profile::Profile;
use crate::temporary::{Source, is_fit_for_a_header};
use crate::variables::Variables;

/// Where ECS and EKS serve a container's credentials.
const ECS: &str = "169.254.170.2";
const CONTAINER_HOSTS: [&str; 3] = [ECS, "169.254.170.23", "[fd00:ec2::23]"];

pub(crate) enum Identity {
    Anonymous,
    Keys(AwsCredential),
    WebToken { token_file: String, role: String, session: Option<String> },
    Temporary(Source),
    Instance,
}

/// In the order of AWS's own tools.
pub(crate) fn choose(variables: &Variables, profile: &Profile) -> Result<Identity, String> {
    if variables.is_on("AWS_SKIP_SIGNATURE")? {
        return Ok(Identity::Anonymous);
    }
    let from_variables = |name: &str| variables.get(name);
    if let Some(keys) = keys(&from_variables, |name| name.into())? {
        return Ok(keys);
    }
    if !profile.is_chosen
        && let Some(identity) = web_identity(variables)?
    {
        return Ok(identity);
    }
    if let Some(identity) = of_profile(profile)? {
        return Ok(identity);
    }
    match container(variables)? {
        Some(source) => Ok(Identity::Temporary(source)),
        None if variables.is_on("AWS_EC2_METADATA_DISABLED")? => {
            Err("it has no credentials: set AWS_PROFILE, or AWS_ACCESS_KEY_ID and its secret"
                .into())
        }
        None => Ok(Identity::Instance),
    }
}

/// `spell` gives a setting's name for a message.
fn keys<'a>(
    get: &dyn Fn(&str) -> Option<&'a str>,
    spell: impl Fn(&str) -> String,
) -> Result<Option<Identity>, String> {
    const NAMES: [&str; 3] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
    if let Some(name) = NAMES.iter().find(|name| !get(name).is_none_or(is_fit_for_a_header)) {
        return Err(format!(
            "{} has a space, a line break or another stray character",
            spell(name)
        ));
    }
    match NAMES.map(|name| get(name).map(String::from)) {
        [None, None, None] => Ok(None),
        [Some(key_id), Some(secret_key), token] => {
            Ok(Some(Identity::Keys(AwsCredential { key_id, secret_key, token })))
        }
        [key_id, ..] => Err(format!("{} is missing", spell(NAMES[usize::from(key_id.is_some())]))),
    }
}

fn web_identity(variables: &Variables) -> Result<Option<Identity>, String> {
    let get = |name| variables.get(name).map(String::from);
    match (get("AWS_WEB_IDENTITY_TOKEN_FILE"), get("AWS_ROLE_ARN")) {
        (None, None) => Ok(None),
        (Some(token_file), Some(role)) => {
            Ok(Some(Identity::WebToken { token_file, role, session: get("AWS_ROLE_SESSION_NAME") }))
        }
        _ => Err("AWS_WEB_IDENTITY_TOKEN_FILE and AWS_ROLE_ARN must be set together".into()),
    }
}

fn of_profile(profile: &Profile) -> Result<Option<Identity>, String> {
    let (name, get) = (&profile.name, |setting| profile.get(setting).map(String::from));
    if let (Some(token_file), Some(role)) = (get("web_identity_token_file"), get("role_arn")) {
        return Ok(Some(Identity::WebToken {
            token_file,
            role,
            session: get("role_session_name"),
        }));
    }
    if profile.get("web_identity_token_file").is_some() {
        return Err(format!(
            "the profile {name:?} has a `web_identity_token_file`, but no `role_arn`"
        ));
    }
    // The AWS CLI resolves assumed roles and logins for us. Such a profile may hold keys too, but
    // they belong to the source identity, and must not be used.
    let indirect = ["role_arn", "sso_session", "sso_start_url", "login_session"];
    if indirect.into_iter().any(|setting| profile.get(setting).is_some()) {
        let words = ["aws", "configure", "export-credentials", "--format=process"];
        let words = words.map(String::from).into_iter().chain([format!("--profile={name}")]);
        return Ok(Some(Identity::Temporary(Source::Command(words.collect()))));
    }
    let spell = |setting: &str| format!("`{}` of the profile {name:?}", setting.to_lowercase());
    if let Some(keys) = keys(&|setting| profile.get(&setting.to_lowercase()), spell)? {
        return Ok(Some(keys));
    }
    match profile.get("credential_process").map(split_command) {
        Some(Some(words)) if !words.is_empty() => {
            Ok(Some(Identity::Temporary(Source::Command(words))))
        }
        Some(_) => Err(format!("{} has an unclosed quote", spell("credential_process"))),
        None if profile.is_chosen => {
            Err(format!("AWS_PROFILE names {name:?}, which has no credentials"))
        }
        None => profile.missing_file.as_ref().map_or(Ok(None), |path| {
            Err(format!("AWS_SHARED_CREDENTIALS_FILE names {path:?}, which does not exist"))
        }),
    }
}

fn split_command(command: &str) -> Option<Vec<String>> {
    // On Windows, a backslash is part of a path.
    shlex::split(&if cfg!(windows) { command.replace('\\', "/") } else { command.into() })
}

fn container(variables: &Variables) -> Result<Option<Source>, String> {
    let relative = variables.get("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    let full = || variables.get("AWS_CONTAINER_CREDENTIALS_FULL_URI").map(String::from);
    let Some(url) = relative.map(|path| format!("http://{ECS}{path}")).or_else(full) else {
        return Ok(None);
    };
    // The token and the credentials must not cross a network in the clear.
    let is_safe = |url: &Url| {
        let is_agent = |host: Host<&str>| CONTAINER_HOSTS.contains(&&*host.to_string());
        let is_near =
            jitkit_cache_remote::http::is_loopback(url) || url.host().is_some_and(is_agent);
        url.scheme() == "https" || (url.scheme() == "http" && is_near)
    };
    let url = Url::parse(&url).ok().filter(is_safe).ok_or(
        "AWS_CONTAINER_CREDENTIALS_FULL_URI must be `https://`, or on this machine or its agent",
    )?;
    let get = |name| variables.get(name).map(String::from);
    Ok(Some(Source::Container {
        url,
        token: get("AWS_CONTAINER_AUTHORIZATION_TOKEN"),
        token_file: get("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
        ca_bundle: get("AWS_CA_BUNDLE"),
    }))
}
