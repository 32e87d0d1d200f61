//! From a URL and AWS's variables to a client, with no I/O.

use std::collections::BTreeMap;
use std::time::Duration;

use jitkit_cache_remote::parse_options;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Setting};
use object_store::path::Path;
use object_store::{BackoffConfig, RetryConfig};
use url::Url;

use crate::http::Connector;

/// The sources of credentials other than the instance, each with the variables that it needs.
const CREDENTIALS: [&[&str]; 4] = [
    &["AWS_ACCESS_KEY_ID"],
    &["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"],
    &["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"],
    &["AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"],
];
/// These go into headers, and the client panics on one that cannot.
const IN_HEADERS: [&str; 4] =
    ["AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", "AWS_REGION", "AWS_DEFAULT_REGION"];

/// The `AWS_*` variables that are set and not empty.
pub(crate) type Variables = BTreeMap<String, String>;

/// The bucket's client, and the prefix within it.
pub(crate) fn parse(url: &str, mut variables: Variables) -> Result<(AmazonS3, Path), String> {
    const FORM: &str = "it must have the form `s3://bucket/prefix`";
    let url = Url::parse(url).map_err(|_| FORM)?;
    if url.authority().contains('@') {
        return Err("keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, not in the URL".into());
    }
    let bucket = url.host_str().filter(|it| url.scheme() == "s3" && is_name(it)).ok_or(FORM)?;
    if url.port().is_some() {
        return Err(format!("{FORM}; name the server in AWS_ENDPOINT_URL"));
    }
    let prefix =
        Path::from_url_path(url.path()).map_err(|it| format!("its prefix is wrong: {it}"))?;
    let options = parse_options(url.query().unwrap_or_default(), &["endpoint", "region"]);
    let mut options = options.map_err(|cause| cause.to_string())?;
    for (option, variable) in [("endpoint", "AWS_ENDPOINT_URL_S3"), ("region", "AWS_REGION")] {
        variables.extend(options.remove(option).map(|value| (variable.into(), value)));
    }
    check(&variables)?;
    Ok((client(bucket, &variables)?, prefix))
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|it| it.is_ascii_alphanumeric() || b"-._".contains(&it))
}

fn check(variables: &Variables) -> Result<(), String> {
    for name in IN_HEADERS {
        let is_fit = |value: &String| match name.ends_with("REGION") {
            true => is_name(value),
            false => value.bytes().all(|byte| byte.is_ascii_graphic()),
        };
        if !variables.get(name).is_none_or(is_fit) {
            return Err(format!("{name} has a space, a line break or another stray character"));
        }
    }
    let is_on = |name| variables.get(name).is_some_and(|it| it.eq_ignore_ascii_case("true"));
    let has_credentials =
        CREDENTIALS.iter().any(|names| names.iter().all(|&name| variables.contains_key(name)));
    if is_on("AWS_EC2_METADATA_DISABLED") && !has_credentials && !is_on("AWS_SKIP_SIGNATURE") {
        return Err("it has no credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY".into());
    }
    Ok(())
}

fn client(bucket: &str, variables: &Variables) -> Result<AmazonS3, String> {
    let mut builder = AmazonS3Builder::new();
    for (name, value) in variables {
        if let Ok(setting) = name.to_ascii_lowercase().parse() {
            builder = builder.with_config(setting, value);
        }
    }
    let server =
        [Setting::S3Endpoint, Setting::Endpoint].iter().find_map(|it| builder.get_config_value(it));
    let server = server.as_deref().map(parse_server).transpose()?;
    if let Some(server) = &server {
        builder = builder.with_config(Setting::S3Endpoint, server.as_str().trim_end_matches('/'));
    }
    // Once more after a closed connection or a 503, within the same timeout. The HTTP client has no
    // timeouts of its own, so none leads to a retry.
    let init_backoff = Duration::from_millis(20);
    let backoff = BackoffConfig { init_backoff, ..BackoffConfig::default() };
    builder
        .with_bucket_name(bucket)
        .with_retry(RetryConfig { max_retries: 1, backoff, ..RetryConfig::default() })
        // Not every service has `DeleteObjects`.
        .with_disable_bulk_delete(true)
        .with_allow_http(server.as_ref().is_some_and(|it| it.scheme() == "http"))
        .with_http_connector(Connector::new(server.as_ref(), variables.get("AWS_CA_BUNDLE")))
        .build()
        .map_err(|cause| format!("the AWS_* variables are wrong: {cause}"))
}

fn parse_server(text: &str) -> Result<Url, &'static str> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && !url.authority().contains('@')
            && url[url::Position::AfterPath..].is_empty()
    };
    let url = Url::parse(text).ok().filter(is_plain);
    url.ok_or("its endpoint (AWS_ENDPOINT_URL) must be like `https://host` or `http://host:9000`")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_with(url: &str, variables: &[(&str, &str)]) -> Result<Path, String> {
        let variables = variables.iter().map(|&(name, value)| (name.into(), value.into()));
        parse(url, variables.collect()).map(|(_, prefix)| prefix)
    }

    #[test]
    fn a_prefix_is_optional_and_may_end_in_a_slash() {
        for (url, prefix) in [("s3://b", ""), ("s3://b/", ""), ("s3://b/c%20i/x/", "c i/x")] {
            assert_eq!(parse_with(url, &[]).unwrap().as_ref(), prefix);
        }
    }

    #[test]
    fn a_wrong_url_is_explained_without_its_secret() {
        for (url, expected) in [
            ("s3:///prefix", "s3://bucket/prefix"),
            ("s3://id:secret@bucket", "AWS_SECRET_ACCESS_KEY"),
            ("s3://id:secret/more@bucket", "s3://bucket/prefix"),
            ("s3://localhost:9000/bucket", "AWS_ENDPOINT_URL"),
            ("s3://bucket/a//b", "prefix is wrong"),
            ("s3://bucket?key=secret", "`key` is no option"),
            ("s3://bucket?endpoint=localhost:9000", "http://host:9000"),
            ("s3://bucket?region=eu west", "AWS_REGION"),
        ] {
            let error = parse_with(url, &[]).unwrap_err();
            assert!(error.contains(expected) && !error.contains("secret"), "{url}: {error}");
        }
    }

    #[test]
    fn wrong_variables_are_refused_before_any_request() {
        for (variable, expected) in [
            (("AWS_ACCESS_KEY_ID", "id"), "SecretAccessKey"),
            (("AWS_SESSION_TOKEN", "token\n"), "line break"),
            (("AWS_EC2_METADATA_DISABLED", "true"), "no credentials"),
        ] {
            let error = parse_with("s3://bucket", &[variable]).unwrap_err();
            assert!(error.contains(expected), "{variable:?}: {error}");
        }
    }
}
