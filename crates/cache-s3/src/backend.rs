//! Records as objects, each at `PREFIX/unit/key`.

use std::{env, fmt};

use futures_util::TryStreamExt;
use jitkit_cache_core::{Address, Backend, Blob, Error, ErrorKind, Key, MAX_RECORD_LEN, UnitId};
use jitkit_cache_remote::{Deadline, Endpoint, Worker};
use object_store::aws::AmazonS3;
use object_store::multipart::MultipartStore;
use object_store::path::Path;
use object_store::{MultipartId, ObjectStore, ObjectStoreExt, PutPayload};

use crate::config;
use crate::failure::Failure;
use crate::variables::Variables;

/// A larger record is sent in parts of this size. S3 takes up to 10,000 parts of 5 MiB or more.
const PART_LEN: usize = 8 << 20;
/// About what one object adds to a listing.
const LISTED_LEN: usize = 400;

/// A prefix in a bucket. Every request keeps to the endpoint's timeouts.
///
/// An object of more than [`MAX_RECORD_LEN`] bytes is refused unread.
pub struct S3Backend {
    endpoint: Endpoint,
    client: AmazonS3,
    prefix: Path,
    worker: Worker,
}

impl S3Backend {
    /// Checks the URL, the process's `AWS_*` variables and its profile. No connection or thread is
    /// made until the first request.
    ///
    /// # Errors
    ///
    /// If the URL is malformed or has an unknown option, or a variable or the profile is wrong.
    pub fn open(endpoint: &Endpoint) -> Result<Self, Error> {
        let variables = env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Self::open_with(endpoint, variables)
    }

    /// Like [`open`](Self::open), with `variables` instead of the process's.
    pub fn open_with(
        endpoint: &Endpoint,
        variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Result<Self, Error> {
        let (client, prefix) = config::parse(endpoint.url(), &Variables::new(variables))
            .map_err(|why| Error::new(ErrorKind::Invalid, why))?;
        Ok(Self { endpoint: endpoint.clone(), client, prefix, worker: Worker::default() })
    }

    fn folder(&self, unit: &UnitId) -> Path {
        self.prefix.clone().join(unit.as_str())
    }

    fn object(&self, Address { unit, key }: Address<'_>) -> Path {
        self.folder(unit).join(key.to_string())
    }

    fn request<T, F>(&self, request: impl FnOnce(AmazonS3, Deadline) -> F) -> Result<T, Error>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Failure>> + Send + 'static,
    {
        Ok(self.worker.run(request(self.client.clone(), Deadline::start(&self.endpoint)))??)
    }

    fn put_in_parts(&self, object: Path, record: &[u8]) -> Result<(), Error> {
        let path = object.clone();
        let id = self.request(|s3, deadline| async move {
            wait(&deadline, s3.create_multipart(&path)).await
        })?;
        self.send_parts(&object, &id, record).inspect_err(|_| {
            // Parts are billed until their upload is aborted. The first error is the one to report.
            let _ = self.request(|s3, deadline| async move {
                wait(&deadline, s3.abort_multipart(&object, &id)).await
            });
        })
    }

    /// One at a time, so that a single part is ever copied.
    fn send_parts(&self, object: &Path, id: &MultipartId, record: &[u8]) -> Result<(), Error> {
        let send = |(index, part): (usize, &[u8])| {
            let (object, id, part) = (object.clone(), id.clone(), PutPayload::from(part.to_vec()));
            self.request(|s3, deadline| async move {
                deadline.sent(part.content_length());
                wait(&deadline, s3.put_part(&object, &id, index, part)).await
            })
        };
        let parts = record.chunks(PART_LEN).enumerate().map(send).collect::<Result<_, _>>()?;
        let (object, id) = (object.clone(), id.clone());
        // Joining the parts can take the service longer than an ordinary answer.
        self.request(|s3, deadline| async move {
            deadline.sent(PART_LEN);
            wait(&deadline, s3.complete_multipart(&object, &id, parts)).await.map(drop)
        })
    }
}

impl Backend for S3Backend {
    fn get(&self, address: Address<'_>) -> Result<Option<Blob>, Error> {
        self.request(|s3, deadline| download(s3, self.object(address), deadline))
    }

    fn put(&self, address: Address<'_>, record: &[u8]) -> Result<(), Error> {
        self.endpoint.check_writable()?;
        let object = self.object(address);
        if record.len() > PART_LEN {
            return self.put_in_parts(object, record);
        }
        let record = PutPayload::from(record.to_vec());
        self.request(|s3, deadline| async move {
            deadline.sent(record.content_length());
            wait(&deadline, s3.put(&object, record)).await.map(drop)
        })
    }

    fn remove(&self, address: Address<'_>) -> Result<(), Error> {
        self.endpoint.check_writable()?;
        let object = self.object(address);
        self.request(|s3, deadline| async move {
            match wait(&deadline, s3.delete(&object)).await {
                Err(failure) if failure.is_absence() => Ok(()),
                result => result,
            }
        })
    }

    fn list(&self, unit: &UnitId, limit: usize) -> Result<Vec<Key>, Error> {
        let folder = self.folder(unit);
        self.request(|s3, deadline| async move {
            // The stream asks for a page only when the one before is used up.
            let (mut objects, mut keys) = (s3.list(Some(&folder)), Vec::new());
            while keys.len() < limit
                && let Some(object) = wait(&deadline, objects.try_next()).await?
            {
                deadline.received(LISTED_LEN);
                let name = object.location.as_ref().strip_prefix(folder.as_ref());
                keys.extend(name.and_then(|name| Key::from_hex(name.strip_prefix('/')?)));
            }
            Ok(keys)
        })
    }
}

/// Waits for an answer, or for the next piece of one.
async fn wait<T>(
    deadline: &Deadline,
    step: impl Future<Output = object_store::Result<T>>,
) -> Result<T, Failure> {
    deadline.wait_for(step).await.map_err(Failure::TimedOut)?.map_err(Failure::Client)
}

async fn download(s3: AmazonS3, object: Path, deadline: Deadline) -> Result<Option<Blob>, Failure> {
    let response = match wait(&deadline, s3.get(&object)).await {
        Err(failure) if failure.is_absence() => return Ok(None),
        response => response?,
    };
    let (len, mut record) = (response.meta.size, Vec::new());
    let allowed = usize::try_from(len).ok().filter(|_| len <= MAX_RECORD_LEN);
    allowed.and_then(|len| record.try_reserve_exact(len).ok()).ok_or(Failure::TooLarge(len))?;

    let mut body = response.into_stream();
    while let Some(piece) = wait(&deadline, body.try_next()).await? {
        // Only a body that belies its `Content-Length` can run over.
        if (record.len() + piece.len()) as u64 > MAX_RECORD_LEN {
            return Err(Failure::TooLarge((record.len() + piece.len()) as u64));
        }
        deadline.received(piece.len());
        record.extend_from_slice(&piece);
    }
    Ok(Some(record.into()))
}

impl fmt::Debug for S3Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "S3Backend({})", self.endpoint)
    }
}
