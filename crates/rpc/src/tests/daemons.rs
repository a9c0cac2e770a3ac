//! How a node finds a controller that it can work with.

use tonic::metadata::MetadataMap;

use super::*;
use crate::wire::Wire;
use crate::{identity, schema, version};

#[test]
fn a_silent_controller_does_not_keep_a_node_from_one_that_takes_over() {
    let (runtime, service) = (Runtime::new().unwrap(), Arc::<Recorder>::default());
    runtime.block_on(async {
        let stopped = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = stopped.local_addr().unwrap().port();
        let link = ControllerLink::tls(vec!["127.0.0.1".into(), "127.0.0.2".into()], port, &key(1));
        let attaching = tokio::spawn(async move { link.attach().await.map(drop) });
        let _unanswered = stopped.accept().await.unwrap();
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        tokio::spawn(serve_tls(TcpListener::bind(("127.0.0.2", port)).await.unwrap(), key(1), service));
        assert_eq!(attaching.await.unwrap(), Ok(()));
    });
}

#[test]
fn daemons_work_together_only_if_they_share_a_version_of_the_protocol() {
    let pair = Pair::with(&key(1));
    let speaking = |metadata: &mut MetadataMap, versions: Option<&str>| match versions {
        Some(versions) => _ = metadata.insert(version::KEY, versions.parse().unwrap()),
        None => _ = metadata.remove(version::KEY),
    };
    let complaints = |versions| {
        let caller = Identity { user: "root".into(), ..Identity::default() };
        let mut call = identity::vouch(caller, Submission::default().into_wire());
        let mut greeting = tonic::Request::new(tokio_stream::empty::<schema::Report>());
        speaking(call.metadata_mut(), versions);
        speaking(greeting.metadata_mut(), versions);
        let refusals = pair.node.runtime.block_on(async {
            [pair.link.stub().submit(call).await.err(), pair.link.stub().attach(greeting).await.err()]
        });
        refusals.map(|refusal| Some(refusal?.message().rsplit(": ").next()?.to_owned()))
    };
    let both = |one: &str, other: &str| [Some(one.to_owned()), Some(other.to_owned())];
    assert_eq!([None, Some("1-1"), Some("1-9")].map(complaints), [[None, None], [None, None], [None, None]]);
    assert_eq!(complaints(Some("8-9")), both("upgrade the controller", "upgrade the controller"));
    assert_eq!(complaints(Some("0-0")), both("upgrade this host's daemon", "upgrade the node"));
    assert_eq!(pair.service.submissions.lock().unwrap().len(), 3);
}
