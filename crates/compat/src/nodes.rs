//! Calls to many of a job's nodes at once.

use sluice_model::Access;
use sluice_rpc::NodeLink;
use std::io;
use tokio::task::JoinSet;

/// Bounds the open connections, and the memory for what is on its way.
const AT_ONCE: usize = 64;

/// Makes `call` with the name of each wanted node and a link to it. The answers are in the job's order of nodes.
pub fn ask<T, F>(
    access: &Access,
    is_wanted: impl Fn(&str) -> bool,
    call: impl Fn(&str, NodeLink) -> F,
) -> io::Result<std::vec::IntoIter<(&str, T)>>
where
    T: Send + 'static,
    F: Future<Output = T> + Send + 'static,
{
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut answers = Vec::new();
    runtime.block_on(async {
        let mut calls = JoinSet::new();
        for (index, node) in access.nodes.iter().enumerate().filter(|(_, node)| is_wanted(&node.name)) {
            if calls.len() == AT_ONCE {
                answers.extend(calls.join_next().await.transpose()?);
            }
            let answer = call(&node.name, NodeLink::new(access, index));
            calls.spawn(async move { (index, answer.await) });
        }
        answers.extend(calls.join_all().await);
        io::Result::Ok(())
    })?;
    answers.sort_by_key(|(index, _)| *index);
    let named = answers.into_iter().map(|(index, answer)| (access.nodes[index].name.as_str(), answer));
    Ok(named.collect::<Vec<_>>().into_iter())
}
