//! The cluster's secret, and the certificate that every daemon derives from it.

use bstr::BString;
use ring::{hkdf, hmac};
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use rustls::{ClientConfig, RootCertStore, ServerConfig, server::WebPkiClientVerifier, version::TLS13};
use rustls::{ConfigBuilder, client::WantsClientCert, client::WebPkiServerVerifier, crypto::CryptoProvider};
use sluice_model::{RunId, StepId, Ticket, Uid};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::{error::Error, fs::File, os::unix::fs::MetadataExt, sync::Arc};

use crate::familiar::Familiar;

const MIN_KEY_BYTES: usize = 32;
const MAX_KEY_BYTES: usize = 1 << 20;
/// The name in the certificate. Holding the key is the proof, so hosts' real names play no part.
pub const DAEMON_NAME: &str = "daemon.sluice.invalid";
/// What precedes the seed of an Ed25519 key in PKCS #8 (RFC 8410).
const PKCS8_PREFIX: [u8; 16] = [0x30, 0x2e, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 4, 0x22, 4, 0x20];

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct KeyError {
    path: PathBuf,
    problem: Problem,
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error(
        "there is no key; make one with `(umask 077; head -c 256 /dev/urandom >slurm.key)` and copy it to every host"
    )]
    Missing,
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error("its mode is {0:03o}, which lets others at the cluster's secret; `chmod 600` it")]
    Exposed(u32),
    #[error("a key has between {MIN_KEY_BYTES} and {MAX_KEY_BYTES} bytes")]
    Length,
    #[error("cannot derive a certificate: {0}")]
    Derivation(Box<dyn Error + Send + Sync>),
}

/// What is derived from `slurm.key`: TLS settings that accept only a peer with the same key, and tickets.
#[derive(Clone)]
pub struct ClusterKey {
    pub(crate) client: Arc<ClientConfig>,
    pub(crate) server: Arc<ServerConfig>,
    /// Asks for no certificate: its callers show tickets.
    pub(crate) open_server: Arc<ServerConfig>,
    certificate: CertificateDer<'static>,
    sealing: hmac::Key,
}

impl ClusterKey {
    pub fn beside(slurm_conf: &Path) -> Result<ClusterKey, KeyError> {
        let path = slurm_conf.with_file_name("slurm.key");
        let key = read(&path).and_then(|secret| ClusterKey::derive(&secret).map_err(Problem::Derivation));
        key.map_err(|problem| KeyError { path, problem })
    }

    pub(crate) fn derive(secret: &[u8]) -> Result<ClusterKey, Box<dyn Error + Send + Sync>> {
        let (certificate, key) = certificate(secret)?;
        let chain = vec![certificate.clone()];
        let daemons = WebPkiClientVerifier::builder_with_provider(trusting(&certificate)?, provider()).build()?;
        let server = |clients| {
            ServerConfig::builder_with_provider(provider())
                .with_protocol_versions(&[&TLS13])?
                .with_client_cert_verifier(clients)
                .with_single_cert(chain.clone(), key.clone_key().into())
                // A command connects once, so it could never resume a session.
                .map(|mut config| {
                    config.send_tls13_tickets = 0;
                    config
                })
        };
        Ok(ClusterKey {
            client: client(&certificate)?.with_client_auth_cert(chain.clone(), key.clone_key().into())?.into(),
            server: server(daemons)?.into(),
            open_server: server(WebPkiClientVerifier::no_client_auth())?.into(),
            sealing: hmac::Key::new(hmac::HMAC_SHA256, &subkey(secret, "ticket key 1")?),
            certificate,
        })
    }

    /// It is no secret: a command needs it to know a node's daemon from an impostor.
    pub fn certificate(&self) -> BString {
        self.certificate.as_ref().into()
    }

    pub fn ticket(&self, run: RunId, step: Option<StepId>, uid: Uid) -> Ticket {
        let unsealed = Ticket { run, step, uid, seal: BString::default() };
        Ticket { seal: hmac::sign(&self.sealing, &claim(&unsealed)).as_ref().into(), ..unsealed }
    }

    pub(crate) fn has_sealed(&self, ticket: &Ticket) -> bool {
        hmac::verify(&self.sealing, &claim(ticket), &ticket.seal).is_ok()
    }
}

fn claim(Ticket { run, step, uid, seal: _ }: &Ticket) -> Vec<u8> {
    let step = step.map(|step| step.to_string()).unwrap_or_default();
    format!("{}/{}/{step}/{uid}", run.job, run.attempt).into_bytes()
}

/// For a command, which has no key of its own.
pub fn client_trusting(certificate: &[u8]) -> Result<Arc<ClientConfig>, rustls::Error> {
    Ok(client(&certificate.into())?.with_no_client_auth().into())
}

fn client(trusted: &CertificateDer) -> Result<ConfigBuilder<ClientConfig, WantsClientCert>, rustls::Error> {
    let builder = ClientConfig::builder_with_provider(provider()).with_protocol_versions(&[&TLS13])?;
    let in_full = WebPkiServerVerifier::builder_with_provider(trusting(trusted)?, provider()).build();
    let in_full = in_full.map_err(|error| rustls::Error::General(error.to_string()))?;
    let verifier = Familiar { certificate: trusted.clone().into_owned(), in_full };
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)))
}

fn trusting(certificate: &CertificateDer) -> Result<Arc<RootCertStore>, rustls::Error> {
    let mut trusted = RootCertStore::empty();
    trusted.add(certificate.clone())?;
    Ok(trusted.into())
}

#[allow(deprecated, reason = "ring lacks only post-quantum key exchange, and is the lighter build")]
fn provider() -> Arc<CryptoProvider> {
    // Left to itself it prefers P-384, which takes 2 ms at each end of each of `srun`'s connections.
    let kx_groups = vec![rustls::crypto::ring::kx_group::X25519];
    CryptoProvider { kx_groups, ..rustls::crypto::ring::default_provider() }.into()
}

fn subkey(secret: &[u8], purpose: &str) -> Result<[u8; 32], rcgen::Error> {
    let mut subkey = [0; 32];
    hkdf::Salt::new(hkdf::HKDF_SHA256, b"sluice")
        .extract(secret)
        .expand(&[purpose.as_bytes()], hkdf::HKDF_SHA256)
        .and_then(|material| material.fill(&mut subkey))
        .map_err(|_| rcgen::Error::RingUnspecified)?;
    Ok(subkey)
}

fn read(path: &Path) -> Result<Vec<u8>, Problem> {
    let file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(Problem::Missing),
        opened => opened?,
    };
    let mode = file.metadata()?.mode() & 0o777;
    if mode & 0o077 != 0 {
        return Err(Problem::Exposed(mode));
    }
    let mut secret = Vec::new();
    file.take(MAX_KEY_BYTES as u64 + 1).read_to_end(&mut secret)?;
    if (MIN_KEY_BYTES..=MAX_KEY_BYTES).contains(&secret.len()) { Ok(secret) } else { Err(Problem::Length) }
}

/// The same on every host, and valid from 1975 to 4096, so that nothing has to be issued or renewed.
pub(crate) fn certificate(
    secret: &[u8],
) -> Result<(CertificateDer<'static>, PrivatePkcs8KeyDer<'static>), rcgen::Error> {
    let seed = subkey(secret, "tls key 1")?;
    let key = PrivatePkcs8KeyDer::from([&PKCS8_PREFIX[..], &seed].concat());
    let pair = rcgen::KeyPair::from_pkcs8_der_and_sign_algo(&key, &rcgen::PKCS_ED25519)?;
    Ok((rcgen::CertificateParams::new([DAEMON_NAME.into()])?.self_signed(&pair)?.into(), key))
}
