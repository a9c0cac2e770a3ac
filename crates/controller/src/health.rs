//! Tells each node when its `HealthCheckProgram` is due. Only the controller knows the states that it is for.

use sluice_model::config::{CheckedState, HealthCheck};
use sluice_model::{Identity, NodeFlag, NodeState, NodeView};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc::WeakSender;
use tokio::time::MissedTickBehavior;

use crate::Shared;
use crate::rounds::Request;

pub(crate) async fn order_checks(shared: Arc<Shared>, engine: WeakSender<Request>) -> Option<()> {
    let mut seconds = tokio::time::interval(Duration::from_secs(1));
    seconds.set_missed_tick_behavior(MissedTickBehavior::Delay);
    for second in 0.. {
        seconds.tick().await;
        let snapshot = shared.snapshot.load_full();
        let config = snapshot.config();
        let check = &config.hooks.health_check;
        let is_due = |position| is_due(check, second, position, config.nodes.len());
        if check.program.is_none() || !(0..config.nodes.len()).any(is_due) {
            continue;
        }
        let nodes = snapshot.cluster_view(&Identity::default()).nodes.into_iter().enumerate();
        let due = nodes.filter(|(position, node)| is_due(*position) && is_wanted(check, node));
        let names = due.map(|(_, node)| node.config.name).collect();
        engine.upgrade()?.send(Request::CheckHealth(names)).await.ok()?;
    }
    None
}

fn is_due(check: &HealthCheck, second: u64, position: usize, nodes: usize) -> bool {
    let interval = check.interval.0;
    let turn = if check.staggered { position as u64 * interval / nodes as u64 } else { 0 };
    second > 0 && second.checked_rem(interval) == Some(turn)
}

fn is_wanted(check: &HealthCheck, node: &NodeView) -> bool {
    let is_in = |state: &CheckedState| match state {
        CheckedState::Any => true,
        CheckedState::Allocated => node.state == NodeState::Allocated,
        CheckedState::Mixed => node.state == NodeState::Mixed,
        CheckedState::Idle => node.state == NodeState::Idle,
        CheckedState::IdleAndNotDrained => node.state == NodeState::Idle && !node.flags.contains(&NodeFlag::Drain),
    };
    check.states.is_empty() || check.states.iter().any(is_in)
}

#[cfg(test)]
mod tests {
    use super::*;
    use sluice_model::Seconds;

    #[test]
    fn nodes_are_checked_together_or_in_turn() {
        let seconds = |interval, staggered, position| {
            let check = HealthCheck { interval: Seconds(interval), staggered, ..HealthCheck::default() };
            (0..=12).filter(|second| is_due(&check, *second, position, 3)).collect::<Vec<_>>()
        };
        assert_eq!([0, 2].map(|position| seconds(6, false, position)), [[6, 12], [6, 12]]);
        assert_eq!([0, 1, 2].map(|position| seconds(6, true, position)), [[6, 12], [2, 8], [4, 10]]);
        assert_eq!(seconds(0, true, 1), [0; 0]);
    }

    #[test]
    fn only_nodes_in_the_chosen_states_are_checked() {
        let drained = NodeView { state: NodeState::Idle, flags: vec![NodeFlag::Drain], ..NodeView::default() };
        let wanted =
            |states: &[_]| is_wanted(&HealthCheck { states: states.into(), ..HealthCheck::default() }, &drained);
        assert!(wanted(&[]) && wanted(&[CheckedState::Mixed, CheckedState::Idle]));
        assert!(!wanted(&[CheckedState::IdleAndNotDrained, CheckedState::Allocated]));
    }
}
