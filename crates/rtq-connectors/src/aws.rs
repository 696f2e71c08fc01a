//! What talking to AWS takes: the SDK's configuration, credentials, and threads to run it on.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_sdk_kinesis::config::SharedHttpClient;
use aws_smithy_http_client::tls::{self, rustls_provider::CryptoMode};
use rtq_api::{Credential, Fault, TextOrSecret};
use tokio::runtime::Runtime;
use tokio::sync::{Mutex, OnceCell};

use crate::Secrets;

/// Temporary credentials are replaced this long before they expire.
const RENEWAL: Duration = Duration::from_secs(5 * 60);

/// The SDK's own threads, so that parsing records never delays a worker's heartbeats.
pub(crate) fn runtime() -> Result<&'static Runtime, Fault> {
    static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        tokio::runtime::Builder::new_multi_thread()
            .worker_threads(cores.min(4))
            .thread_name("aws")
            .enable_all()
            .build()
    });
    RUNTIME.as_ref().map_err(|error| {
        let message = format!("can't start the aws threads: {error}");
        Fault::outage(rtq_codes::THREAD_START_FAILED, message)
    })
}

/// Waits for `work`, on a thread that may block.
pub(crate) fn block_on<T>(work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
    runtime()?.block_on(work)
}

/// A client with connections of its own, which trusts the system's certificates.
pub(crate) fn http_client() -> SharedHttpClient {
    aws_smithy_http_client::Builder::new()
        .tls_provider(tls::Provider::Rustls(CryptoMode::Ring))
        .build_https()
}

/// An access key that the spec refers to.
pub(crate) struct Keys {
    pub access_key_id: TextOrSecret,
    pub secret_access_key: Credential,
    pub session_token: Option<Credential>,
}

/// Who rtq is to AWS: the holder of `keys`, or else whoever the SDK's default chain finds.
pub(crate) struct Identity {
    region: Region,
    keys: Option<Keys>,
    secrets: Secrets,
    config: OnceCell<SdkConfig>,
    /// The last that the chain gave. Asking it may take a call to STS.
    temporary: Mutex<Option<Credentials>>,
}

impl Identity {
    pub fn new(region: &str, keys: Option<Keys>, secrets: Secrets) -> Self {
        Self {
            region: Region::new(region.to_owned()),
            keys,
            secrets,
            config: OnceCell::new(),
            temporary: Mutex::new(None),
        }
    }

    /// The SDK's settings, with those of the environment. Sign with [`Self::credentials`].
    pub async fn config(&self) -> &SdkConfig {
        let load = || {
            let loader = aws_config::defaults(BehaviorVersion::latest());
            (loader.region(self.region.clone()))
                .http_client(http_client())
                .load()
        };
        self.config.get_or_init(load).await
    }

    /// Keys are read from their Secrets each time, so a rotation is followed.
    pub async fn credentials(&self) -> Result<Credentials, Fault> {
        if let Some(keys) = &self.keys {
            return self.read(keys);
        }
        let mut last = self.temporary.lock().await;
        let lasting = |credentials: &Option<Credentials>, time: Duration| {
            let is_good = |it: &Credentials| it.expiry() > Some(SystemTime::now() + time);
            credentials.clone().filter(is_good)
        };
        if let Some(credentials) = lasting(&last, RENEWAL) {
            return Ok(credentials);
        }
        match self.ask_chain().await {
            Ok(credentials) => Ok(last.insert(credentials).clone()),
            Err(fault) => lasting(&last, Duration::ZERO).ok_or(fault),
        }
    }

    async fn ask_chain(&self) -> Result<Credentials, Fault> {
        let chain = self.config().await.credentials_provider();
        let chain = chain.expect("the loader was not told to leave out the default chain");
        // The error's sources may quote a credentials file.
        chain.provide_credentials().await.map_err(|error| {
            let message = format!(
                "The AWS SDK's default chain gave no credentials ({error}). Give the pod an \
                 identity through pod.serviceAccountName, or name an access key."
            );
            Fault::outage(rtq_codes::AWS_CREDENTIALS_NOT_FOUND, message)
        })
    }

    fn read(&self, keys: &Keys) -> Result<Credentials, Fault> {
        // Two of the three are sent in headers.
        let checked = |name: &str, value: String| match value.trim() {
            text if !text.is_empty() && text.bytes().all(|it| it.is_ascii_graphic()) => {
                Ok(text.to_owned())
            }
            _ => Err(Fault::outage(
                rtq_codes::SECRET_UNUSABLE,
                format!("The value of {name} is empty, or has characters that no AWS key has."),
            )),
        };
        let token = |token| checked("sessionToken", self.secrets.read(token)?);
        Ok(Credentials::new(
            checked("accessKeyId", self.secrets.text(&keys.access_key_id)?)?,
            checked(
                "secretAccessKey",
                self.secrets.read(&keys.secret_access_key)?,
            )?,
            keys.session_token.as_ref().map(token).transpose()?,
            None,
            "Secret",
        ))
    }
}
