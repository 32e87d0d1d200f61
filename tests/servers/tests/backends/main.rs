//! The backends against real servers.

mod http;
mod impostor;
mod promises;
mod record;
mod redis;
mod redis_topologies;
mod s3;
mod s3_credentials;
#[path = "../../../toy.rs"]
mod toy;
