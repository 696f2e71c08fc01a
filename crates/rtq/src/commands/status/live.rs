//! Reading a query's figures from its first worker, by whichever way the user may take.

use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail};
use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};
use rtq_api::worker::{HTTP_PORT, WorkerReport};
use rtq_operator::names;
use serde::Serialize;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::time::timeout;

use crate::cluster::{Target, explain};

/// A worker takes a second to answer. A NetworkPolicy that bars the API server gives no answer at all.
const TIMEOUT: Duration = Duration::from_secs(5);
/// Status changes no faster than this, and a refusal needn't fill the audit log.
const RETRY_AFTER: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Route {
    Proxy,
    PortForward,
}

pub struct Feed<'a> {
    target: &'a Target,
    client: Client,
    /// The one that last worked.
    connection: Option<Connection>,
    failure: Option<(Instant, String)>,
}

enum Connection {
    Proxy {
        pod: String,
    },
    PortForward {
        http: reqwest::Client,
        url: String,
        _kubectl: Box<Child>,
    },
}

impl<'a> Feed<'a> {
    pub fn new(target: &'a Target, client: Client) -> Self {
        Self {
            target,
            client,
            connection: None,
            failure: None,
        }
    }

    /// A report with the progress of the coming second, or why there is none.
    pub async fn next(&mut self, uid: &str) -> Result<(Route, WorkerReport), String> {
        if let Some((time, why)) = &self.failure
            && time.elapsed() < RETRY_AFTER
        {
            return Err(why.clone());
        }
        let kept = match self.connection.take() {
            Some(connection) => self.ask(connection).await.ok(),
            None => None,
        };
        let answer = match kept {
            Some(answer) => Ok(answer),
            None => self.connect(uid).await,
        };
        let (connection, report) = answer.map_err(|error| {
            let failure = self.failure.insert((Instant::now(), format!("{error:#}")));
            failure.1.clone()
        })?;
        if report.progress.is_none() {
            return Err("The workers are not all running.".to_owned());
        }
        let route = match self.connection.insert(connection) {
            Connection::Proxy { .. } => Route::Proxy,
            Connection::PortForward { .. } => Route::PortForward,
        };
        Ok((route, report))
    }

    async fn connect(&self, uid: &str) -> anyhow::Result<(Connection, WorkerReport)> {
        let pod = self.first_worker(uid).await?;
        let by_proxy = match self.ask(Connection::Proxy { pod: pod.clone() }).await {
            Ok(answer) => return Ok(answer),
            Err(error) => error,
        };
        let by_port_forward = async {
            let connection = timeout(TIMEOUT, self.forward(&pod)).await;
            self.ask(connection.context("kubectl did not connect")??)
                .await
        };
        (by_port_forward.await)
            .map_err(|error| anyhow!("Pod proxy: {by_proxy:#}\nPort-forward: {error:#}"))
    }

    /// While one is being moved there are two, of which the older is at work until it is deleted.
    async fn first_worker(&self, uid: &str) -> anyhow::Result<String> {
        let first = ListParams::default()
            .labels(&format!("{}={uid},{}=0", names::QUERY_UID, names::WORKER))
            .fields("status.phase=Running");
        let pods = self.pods().list(&first).await.map_err(explain)?;
        let pod = (pods.into_iter()).min_by_key(|it| {
            (
                it.metadata.deletion_timestamp.is_some(),
                it.creation_timestamp(),
            )
        });
        Ok(pod.context("The first worker is not running.")?.name_any())
    }

    fn pods(&self) -> Api<Pod> {
        Api::default_namespaced(self.client.clone())
    }

    async fn ask(&self, connection: Connection) -> anyhow::Result<(Connection, WorkerReport)> {
        const TOO_OLD: &str = "the worker's image has no live figures";
        let report = async {
            match &connection {
                Connection::Proxy { pod } => {
                    let request = kube::core::Request::new(self.pods().resource_url())
                        .get_subresource("proxy/live", &format!("{pod}:{HTTP_PORT}"))?;
                    match self.client.request(request).await {
                        Err(kube::Error::Api(it)) if it.code == 404 && it.details.is_none() => {
                            bail!(TOO_OLD)
                        }
                        answer => answer.map_err(explain),
                    }
                }
                Connection::PortForward { http, url, .. } => match http.get(url).send().await? {
                    answer if answer.status() == 404 => bail!(TOO_OLD),
                    answer => Ok(answer.error_for_status()?.json().await?),
                },
            }
        };
        let report = timeout(TIMEOUT, report).await;
        let report = report.map_err(|_| anyhow!("no answer in {TIMEOUT:?}"))??;
        Ok((connection, report))
    }

    /// Through kubectl, which knows both of the protocols that clusters use for it.
    async fn forward(&self, pod: &str) -> anyhow::Result<Connection> {
        let mut kubectl = Command::new("kubectl")
            .args(["port-forward", "--address=127.0.0.1"])
            .args(["--namespace", self.client.default_namespace()])
            .args(self.target.kubectl_options())
            .args([format!("pod/{pod}"), format!(":{HTTP_PORT}")])
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .context("can't run kubectl")?;
        let output = kubectl.stdout.take().expect("it was piped");
        let mut lines = BufReader::new(output).lines();
        let first = lines.next_line().await?.unwrap_or_default();
        let Some(port) = (first.strip_prefix("Forwarding from 127.0.0.1:"))
            .and_then(|rest| rest.split(' ').next()?.parse::<u16>().ok())
        else {
            let complaint = kubectl.wait_with_output().await?.stderr;
            bail!("{}", String::from_utf8_lossy(&complaint).trim());
        };
        // It writes a line for each connection, and would die of a closed pipe.
        tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });
        Ok(Connection::PortForward {
            http: reqwest::Client::builder()
                .no_proxy()
                .redirect(reqwest::redirect::Policy::none())
                .tls_certs_only([])
                .build()?,
            url: format!("http://127.0.0.1:{port}/live"),
            _kubectl: Box::new(kubectl),
        })
    }
}
