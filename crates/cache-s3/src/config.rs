//! From a URL, AWS's variables and a profile to a client. No request is made.

use std::sync::Arc;
use std::time::Duration;

use jitkit_cache_remote::{http, parse_options};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Setting};
use object_store::path::Path;
use object_store::{BackoffConfig, RetryConfig, StaticCredentialProvider};
use url::Url;

use crate::http::Connector;
use crate::identity::{self, Identity};
use crate::profile::Profile;
use crate::temporary::Provider;
use crate::variables::Variables;

/// The bucket's client, and the prefix within it.
pub(crate) fn parse(url: &str, variables: &Variables) -> Result<(AmazonS3, Path), String> {
    const FORM: &str = "it must have the form `s3://bucket/prefix`";
    let url = Url::parse(url).map_err(|_| FORM)?;
    if url.authority().contains('@') {
        return Err("keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, not in the URL".into());
    }
    let bucket = url.host_str().filter(|host| url.scheme() == "s3" && is_name(host)).ok_or(FORM)?;
    if url.port().is_some() {
        return Err(format!("{FORM}; name the server in AWS_ENDPOINT_URL"));
    }
    let prefix =
        Path::from_url_path(url.path()).map_err(|cause| format!("its prefix is wrong: {cause}"))?;
    let options = parse_options(url.query().unwrap_or_default(), &["endpoint", "region"]);
    let options = options.map_err(|cause| cause.to_string())?;

    let profile = Profile::load(variables)?;
    let choose = |option, names: &[&str], setting| {
        let from_variables = || names.iter().find_map(|name| variables.get(name));
        options.get(option).map(String::as_str).or_else(from_variables).or(profile.get(setting))
    };
    let region = choose("region", &["AWS_REGION", "AWS_DEFAULT_REGION"], "region");
    let region = region.unwrap_or("us-east-1");
    if !is_name(region) {
        return Err("its region (AWS_REGION) has a space or another stray character".into());
    }
    let server = choose("endpoint", &["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"], "endpoint_url");
    let server = parse_server(server.unwrap_or(&aws_server("s3", region)))?;
    let ca_bundle = variables.get("AWS_CA_BUNDLE").or(profile.get("ca_bundle")).map(Into::into);

    // Once more after a closed connection, within the same timeout. The HTTP client has no timeouts
    // of its own, so none leads to a retry.
    let init_backoff = Duration::from_millis(20);
    let backoff = BackoffConfig { init_backoff, ..BackoffConfig::default() };
    let client = with_identity(identity::choose(variables, &profile)?, variables, region)?
        .with_bucket_name(bucket)
        .with_region(region)
        .with_endpoint(server.as_str().trim_end_matches('/'))
        .with_retry(RetryConfig { max_retries: 1, backoff, ..RetryConfig::default() })
        // Not every service has `DeleteObjects`.
        .with_disable_bulk_delete(true)
        .with_http_connector(Connector { ca_bundle })
        .build();
    Ok((client.map_err(|cause| format!("the AWS_* variables are wrong: {cause}"))?, prefix))
}

fn with_identity(
    identity: Identity,
    variables: &Variables,
    region: &str,
) -> Result<AmazonS3Builder, String> {
    let builder = AmazonS3Builder::new();
    Ok(match identity {
        Identity::Anonymous => builder.with_skip_signature(true),
        Identity::Keys(keys) => {
            builder.with_credentials(Arc::new(StaticCredentialProvider::new(keys)))
        }
        Identity::Temporary(source) => builder.with_credentials(Arc::new(Provider::new(source))),
        Identity::WebToken { token_file, role, session } => {
            let usual = aws_server("sts", region);
            let sts = parse_server(variables.get("AWS_ENDPOINT_URL_STS").unwrap_or(&usual))?;
            if sts.scheme() == "http" && !http::is_loopback(&sts) {
                return Err(
                    "AWS_ENDPOINT_URL_STS must be `https://`, since it gets the token".into()
                );
            }
            builder
                .with_config(Setting::WebIdentityTokenFile, token_file)
                .with_config(Setting::RoleArn, role)
                .with_config(Setting::RoleSessionName, session.unwrap_or("jitkit".into()))
                .with_config(Setting::StsEndpoint, sts)
        }
        Identity::Instance => match variables.get("AWS_EC2_METADATA_SERVICE_ENDPOINT") {
            Some(url) => {
                builder.with_metadata_endpoint(parse_server(url)?.as_str().trim_end_matches('/'))
            }
            None => builder,
        },
    })
}

/// China's regions have a domain of their own.
fn aws_server(service: &str, region: &str) -> String {
    let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
    format!("https://{service}.{region}.{domain}")
}

fn is_name(text: &str) -> bool {
    !text.is_empty()
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
}

fn parse_server(text: &str) -> Result<Url, &'static str> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && !url.authority().contains('@')
            && url[url::Position::AfterPath..].is_empty()
    };
    let url = Url::parse(text).ok().filter(is_plain);
    url.ok_or("an endpoint (AWS_ENDPOINT_URL) must be like `https://host` or `http://host:9000`")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_with(url: &str, variables: &[(&str, &str)]) -> Result<(AmazonS3, Path), String> {
        parse(url, &Variables::new(variables.iter().copied()))
    }

    #[test]
    fn a_prefix_is_optional_and_may_end_in_a_slash() {
        for (url, prefix) in [("s3://b", ""), ("s3://b/", ""), ("s3://b/c%20i/x/", "c i/x")] {
            assert_eq!(parse_with(url, &[]).unwrap().1.as_ref(), prefix);
        }
    }

    #[test]
    fn only_listed_variables_choose_the_server_and_china_has_its_own() {
        for (variable, server) in [
            (("AWS_REGION", "cn-north-1"), "https://s3.cn-north-1.amazonaws.com.cn/b"),
            (("AWS_DEFAULT_REGION", "eu-west-1"), "https://s3.eu-west-1.amazonaws.com/b"),
            (("AWS_ENDPOINT", "https://elsewhere"), "https://s3.us-east-1.amazonaws.com/b"),
        ] {
            let client = format!("{:?}", parse_with("s3://b", &[variable]).unwrap().0);
            assert!(client.contains(&format!("{server:?}")), "{client}");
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
    fn an_identity_that_is_set_up_in_part_is_refused_before_any_request() {
        for (variable, expected) in [
            (("AWS_ACCESS_KEY_ID", "id"), "AWS_SECRET_ACCESS_KEY is missing"),
            (("AWS_SESSION_TOKEN", "token"), "AWS_ACCESS_KEY_ID is missing"),
            (("AWS_SESSION_TOKEN", "token\n"), "line break"),
            (("AWS_ROLE_ARN", "arn"), "together"),
            (("AWS_SHARED_CREDENTIALS_FILE", "/not/mounted"), "does not exist"),
            (("AWS_SKIP_SIGNATURE", "1"), "`true` or `false`"),
            (("AWS_PROFILE", "ci"), "neither"),
            (("AWS_CONTAINER_CREDENTIALS_FULL_URI", "http://far.invalid"), "https://"),
            (("AWS_EC2_METADATA_DISABLED", "true"), "no credentials"),
        ] {
            let error = parse_with("s3://bucket", &[variable]).unwrap_err();
            assert!(error.contains(expected), "{variable:?}: {error}");
        }
    }
}
