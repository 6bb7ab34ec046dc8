//! A real API server over an etcd. Every URL here names its kubeconfig or its server, so no test
//! can reach another cluster.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
    time::Duration,
};

use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};
use ticklease_core::{Capabilities, async_trait, kit::Url};

use super::etcd::Etcd;
use crate::support::{
    Store,
    certs::CERTS,
    fixture::{Crashable, Fixture, read_json_lines, write_json_lines},
    ms,
    process::{Server, checkout, free_port, output, scratch, words},
    secs, unique,
};

pub static SHARED: LazyLock<Cluster> = LazyLock::new(Cluster::start);

/// The verbs of the Role in the manual.
pub const VERBS: &str = "get, list, watch, create, update, delete";

pub struct Cluster {
    pub api: Server,
    /// `kubectl proxy`, which takes plain HTTP and logs in as the administrator.
    pub proxy: Server,
    etcd: Etcd,
}

/// A Kubernetes namespace, with the manual's service account and Role.
pub struct Account {
    pub namespace: String,
    pub token: String,
    pub kubeconfig: PathBuf,
    pub url: String,
}

/// The one that came with the server. One on the `PATH` may be a cloud's wrapper.
fn kubectl() -> String {
    checkout().join(".tools/kubernetes/bin/kubectl").display().to_string()
}

/// A new kubeconfig for the server on `port`, whose user has these settings.
pub fn kubeconfig(port: u16, user: &Json) -> PathBuf {
    let cluster =
        json!({ "server": format!("https://127.0.0.1:{port}"), "certificate-authority": CERTS.ca });
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "tests",
        "contexts": [{ "name": "tests", "context": { "cluster": "tests", "user": "tests" } }],
        "clusters": [{ "name": "tests", "cluster": cluster }],
        "users": [{ "name": "tests", "user": user }],
    });
    let path = scratch().join("kubeconfig");
    fs::write(&path, config.to_string()).unwrap();
    path
}

pub fn leases_path(namespace: &str) -> String {
    format!("/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases")
}

impl Cluster {
    fn start() -> Self {
        let (etcd, port, folder, admin) = (Etcd::start(1, ""), free_port(), scratch(), unique("t"));
        fs::write(folder.join("tokens"), format!("{admin},admin,admin,system:masters\n")).unwrap();
        let (folder, cert, key, ca) = (folder.display(), &CERTS.cert, &CERTS.key, &CERTS.ca);
        let line = format!(
            "--etcd-servers={} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port} \
             --service-cluster-ip-range=127.0.0.0/24 --endpoint-reconciler-type=none --cert-dir={folder} \
             --tls-cert-file={cert} --tls-private-key-file={key} --client-ca-file={ca} \
             --token-auth-file={folder}/tokens --authorization-mode=RBAC --profiling=false \
             --service-account-issuer=https://127.0.0.1:{port} --service-account-key-file={cert} \
             --service-account-signing-key-file={key}",
            etcd.addresses("http://"),
        );
        let api = Server::start("kube-apiserver", &words(&line), port);
        let (config, front) = (kubeconfig(port, &json!({ "token": admin })), free_port());
        let line = format!(
            "proxy --kubeconfig={} --cache-dir={folder} --address=127.0.0.1 --port={front}",
            config.display()
        );
        let cluster = Self { api, proxy: Server::start(&kubectl(), &words(&line), front), etcd };
        cluster.await_health();
        cluster
    }

    fn await_health(&self) {
        self.api.await_that(|| self.try_request("GET", "/readyz", "").is_ok());
    }

    fn try_request(&self, method: &str, path: &str, body: &str) -> Result<Json, String> {
        let mut stream = TcpStream::connect(("127.0.0.1", self.proxy.port)).unwrap();
        let head = format!(
            "Host: 127.0.0.1\r\nContent-Type: application/yaml\r\nContent-Length: {}",
            body.len()
        );
        stream
            .write_all(format!("{method} {path} HTTP/1.0\r\n{head}\r\n\r\n{body}").as_bytes())
            .unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        match reply.split_once("\r\n\r\n") {
            Some((head, body)) if head.starts_with("HTTP/1.0 2") => {
                Ok(serde_json::from_str(body).unwrap_or_default())
            }
            _ => Err(reply),
        }
    }

    /// As the administrator. The body is YAML or JSON.
    pub fn request(&self, method: &str, path: &str, body: impl ToString) -> Json {
        self.try_request(method, path, &body.to_string()).unwrap()
    }

    pub fn account(&self) -> Account {
        self.account_with(VERBS)
    }

    /// With other verbs in its Role.
    pub fn account_with(&self, verbs: &str) -> Account {
        let namespace = unique("n");
        self.request("POST", "/api/v1/namespaces", json!({ "metadata": { "name": namespace } }));
        let page = fs::read_to_string(checkout().join("docs/backends/kubernetes.md")).unwrap();
        let yaml = page.split("```yaml").nth(1).unwrap().split("```").next().unwrap();
        assert!(yaml.contains(&format!("[{VERBS}]")));
        let yaml = yaml.replace("billing", &namespace).replace(VERBS, verbs);
        let rbac = "apis/rbac.authorization.k8s.io";
        let places = [("api", "serviceaccounts"), (rbac, "roles"), (rbac, "rolebindings")];
        for ((group, kind), object) in places.into_iter().zip(yaml.split("---")) {
            self.request("POST", &format!("/{group}/v1/namespaces/{namespace}/{kind}"), object);
        }
        self.await_right(&format!("system:serviceaccount:{namespace}:app"), &namespace);

        let token = self.token(&namespace, &json!({}));
        let kubeconfig = kubeconfig(self.api.port, &json!({ "token": token }));
        let (path, port) = (kubeconfig.display(), self.api.port);
        let url =
            format!("kubernetes://{namespace}?kubeconfig={path}&server=https://127.0.0.1:{port}");
        Account { namespace, token, kubeconfig, url }
    }

    /// Waits until the server knows that `user` may get the namespace's Leases.
    pub fn await_right(&self, user: &str, namespace: &str) {
        let right = json!({ "namespace": namespace, "group": "coordination.k8s.io", "resource": "leases", "verb": "get" });
        let review = json!({ "spec": { "user": user, "resourceAttributes": right } });
        let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        self.api.await_that(|| self.request("POST", path, &review)["status"]["allowed"] == true);
    }

    /// A new token of the namespace's service account.
    pub fn token(&self, namespace: &str, spec: &Json) -> String {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/app/token");
        self.request("POST", &path, json!({ "spec": spec }))["status"]["token"]
            .as_str()
            .unwrap()
            .into()
    }
}

impl Account {
    pub fn kubectl(&self, line: &str) -> String {
        let mut command = Command::new(kubectl());
        command.arg("--kubeconfig").arg(&self.kubeconfig).arg("--cache-dir").arg(scratch());
        output(command.args(["--namespace", &self.namespace]).args(words(line))).unwrap()
    }
}

fn collection(store: &Store) -> String {
    leases_path(&Url::parse(&store.url).unwrap().hosts[0].name)
}

/// The Leases of the store's namespace, found as the manual says that they are labelled.
pub fn leases(store: &Store) -> Vec<Json> {
    let digest = hex::encode(&Sha256::digest(&store.namespace)[..10]);
    let path = format!("{}?labelSelector=ticklease/namespace%3D{digest}", collection(store));
    serde_json::from_value(SHARED.request("GET", &path, "")["items"].take()).unwrap()
}

fn key_of(lease: &Json) -> &str {
    lease["metadata"]["annotations"]["ticklease/key"].as_str().unwrap()
}

/// The Lease of this stored key, and its path.
pub fn lease(store: &Store, key: &str) -> (Json, String) {
    let lease = leases(store).into_iter().find(|lease| key_of(lease) == key).unwrap();
    let path = format!("{}/{}", collection(store), lease["metadata"]["name"].as_str().unwrap());
    (lease, path)
}

pub struct KubernetesFixture;

#[async_trait]
impl Fixture for KubernetesFixture {
    /// A new Kubernetes namespace each time, because a list reads all the Leases of one.
    fn shared(&self) -> String {
        SHARED.account().url
    }

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = Capabilities::single_key();
        capabilities.value_bytes = 182 * 1024;
        capabilities
    }

    async fn stored_entries(&self, store: &Store) -> usize {
        leases(store).iter().filter(|lease| key_of(lease) != ":floor").count()
    }

    fn expiry_resolution_and_lateness(&self) -> (Duration, Duration) {
        (ms(1), secs(1))
    }

    fn unencrypted(&self, url: &str) -> String {
        format!("{}?server=http://127.0.0.1:{}", url.split('?').next().unwrap(), SHARED.proxy.port)
    }

    /// The API server crashes each time, and every other time its etcd too.
    fn crashable(&self) -> Crashable {
        let (mut cluster, mut turn) = (Cluster::start(), 0);
        let port = cluster.api.port;
        let url = cluster.account().url.replace(&format!("127.0.0.1:{port}"), "{0}");
        Crashable::new(&url, vec![port], move || {
            turn += 1;
            cluster.api.kill();
            if turn % 2 == 1 {
                cluster.etcd.members[0].restart();
                cluster.etcd.await_health();
            }
            cluster.api.restart();
            cluster.await_health();
            if turn % 2 == 1 { "restart with etcd" } else { "restart" }
        })
    }

    async fn damage_holder(&self, store: &Store, key: &str) {
        // A renewal may come between the read and the write.
        eventually!({
            let (mut lease, path) = lease(store, key);
            let torn = r#"{"format":1,"counter":1,"holder":"torn"}"#;
            lease["metadata"]["annotations"]["ticklease/document"] = torn.into();
            SHARED.try_request("PUT", &path, &lease.to_string()).is_ok()
        });
    }

    async fn dump(&self, store: &Store, file: &Path) {
        let portable = |mut lease: Json| {
            let is_ours = |field: &str| ["name", "labels", "annotations"].contains(&field);
            lease["metadata"].as_object_mut().unwrap().retain(|field, _| is_ours(field));
            lease
        };
        write_json_lines(file, leases(store).into_iter().map(portable));
    }

    async fn restore(&self, store: &Store, file: &Path) {
        for lease in read_json_lines::<Json>(file) {
            SHARED.request("POST", &collection(store), lease);
        }
    }
}
