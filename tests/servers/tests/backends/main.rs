//! The Redis and S3 backends against real servers.

mod promises;
mod record;
mod redis;
mod s3;
