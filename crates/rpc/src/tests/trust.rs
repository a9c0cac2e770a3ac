use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{SignatureScheme, pki_types::CertificateDer};
use std::{fs, os::unix::fs::PermissionsExt};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::*;
use crate::wire::Wire;
use crate::{ClientError, identity, key};

#[test]
fn a_node_with_another_key_is_refused() {
    let pair = Pair::with(&key(2));
    let failure = pair.node.client().impatient().submit(Submission::default());
    assert!(matches!(&failure, Err(ClientError::Unreachable(why)) if why.contains("slurm.key")), "{failure:?}");
    assert!(pair.node.runtime.block_on(pair.link.attach()).is_err());
    assert!(pair.service.submissions.lock().unwrap().is_empty());
}

#[test]
fn trusting_the_controller_is_not_enough_to_be_let_in() {
    let mut client = (*key(1).client).clone();
    client.client_auth_cert_resolver = key(2).client.client_auth_cert_resolver.clone();
    let mut half_right = key(1);
    half_right.client = client.into();
    let pair = Pair::with(&half_right);
    assert!(matches!(pair.node.client().impatient().submit(Submission::default()), Err(ClientError::Unreachable(_))));
    assert!(pair.service.submissions.lock().unwrap().is_empty());
}

/// Whether a command that trusts the cluster of `key(1)` accepts a server that shows this and signs with that.
fn is_accepted(shown: CertificateDer<'static>, signing: &ClusterKey) -> bool {
    let signer = signing.client.client_auth_cert_resolver.resolve(&[], &[SignatureScheme::ED25519]).unwrap();
    let mut config = (*signing.open_server).clone();
    config.cert_resolver = Arc::new(SingleCertAndKey::from(CertifiedKey::new(vec![shown], signer.key.clone())));
    let command = TlsConnector::from(key::client_trusting(&key(1).certificate()).unwrap());
    let (near, far) = tokio::io::duplex(1 << 16);
    let connecting = command.connect(key::DAEMON_NAME.try_into().unwrap(), near);
    let accepting = TlsAcceptor::from(Arc::new(config)).accept(far);
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(async { tokio::join!(connecting, accepting).0.is_ok() })
}

#[test]
fn a_command_accepts_any_certificate_of_the_clusters_key_but_only_from_its_holder() {
    let [ours, theirs] = [1, 2].map(|secret| CertificateDer::from(key(secret).certificate().to_vec()));
    assert!(is_accepted(ours.clone(), &key(1)));
    assert!(!is_accepted(ours.clone(), &key(2)));
    assert!(!is_accepted(theirs, &key(2)));

    let (_, private) = key::certificate(&[1; 32]).unwrap();
    let pair = rcgen::KeyPair::from_pkcs8_der_and_sign_algo(&private, &rcgen::PKCS_ED25519).unwrap();
    let mut terms = rcgen::CertificateParams::new([key::DAEMON_NAME.into()]).unwrap();
    terms.serial_number = Some(7.into());
    let reissued = CertificateDer::from(terms.self_signed(&pair).unwrap());
    assert!(reissued != ours && is_accepted(reissued, &key(1)));
}

#[test]
fn identity_cannot_be_claimed_on_a_unix_socket() {
    let pair = Pair::with(&key(1));
    let groups = (0..3000).map(|number| format!("project-group-{number}")).collect();
    let claimed = Identity { uid: Uid(4242), gid: Gid(4242), user: "other".into(), group: "other".into(), groups };
    let local = |daemon: &Daemon| ControllerLink::local(daemon.socket.clone());
    let brief = Identity { groups: Vec::new(), ..claimed.clone() };
    for (link, claim) in [(local(&pair.controller), &brief), (local(&pair.node), &brief), (pair.link.clone(), &claimed)]
    {
        let request = identity::vouch(claim.clone(), Submission::default().into_wire());
        pair.node.runtime.block_on(async { link.stub().submit(request).await.unwrap() });
    }
    let callers: Vec<_> = pair.service.submissions.lock().unwrap().iter().map(|(caller, _)| caller.clone()).collect();
    let ours = (Uid(nix::unistd::geteuid().as_raw()), Gid(nix::unistd::getegid().as_raw()));
    assert_eq!((callers[0].uid, callers[0].gid), ours);
    assert_eq!(callers[1], callers[0]);
    assert_eq!(callers[2], claimed, "a daemon with the key is believed");
}

#[test]
fn a_command_cannot_say_which_host_it_is_on() {
    let (pair, mut submission) = (Pair::with(&key(1)), Submission::default());
    submission.request.launch.submit_host = "a-host-that-the-partition-allows".into();
    pair.clients().iter().for_each(|client| drop(client.submit(submission.clone()).unwrap()));
    let received = pair.service.submissions.lock().unwrap();
    let hosts: Vec<_> = received.iter().map(|(_, got)| got.request.launch.submit_host.as_str()).collect();
    assert_eq!(hosts, [nix::unistd::gethostname().unwrap().to_str().unwrap(); 2]);
}

#[test]
fn a_daemon_that_names_no_caller_is_not_taken_for_root() {
    let pair = Pair::with(&key(1));
    let reply = pair.node.runtime.block_on(async { pair.link.stub().submit(Submission::default().into_wire()).await });
    assert_eq!(reply.unwrap_err().code(), tonic::Code::Unauthenticated);
}

#[test]
fn a_key_must_be_there_private_and_long_enough() {
    let folder = TempDir::new().unwrap();
    let problem = || ClusterKey::beside(&folder.path().join("slurm.conf")).err().map(|error| error.to_string());
    let with = |bytes: usize, mode: u32| {
        let path = folder.path().join("slurm.key");
        fs::write(&path, vec![1; bytes]).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        problem()
    };
    assert!(problem().unwrap().contains("there is no key"));
    assert!(with(256, 0o640).unwrap().contains("chmod 600"));
    assert!(with(31, 0o600).unwrap().contains("between 32 and"));
    assert_eq!(with(32, 0o400), None);
}
