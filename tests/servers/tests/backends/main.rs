//! The Redis and S3 backends against real servers.

mod impostor;
mod promises;
mod record;
mod redis;
mod s3;
