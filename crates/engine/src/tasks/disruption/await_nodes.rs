//! Waiting for nodes, and saying why they do not come.

use async_trait::async_trait;
use eksact_model::disruption::workloads::Node;
use eksact_model::disruption::{AwaitNodes, Nodes};
use eksact_model::resources::nodes::DiagnoseNodes;

use super::nodes_of;
use crate::{Poll, Run, StepContext, StepError};

#[async_trait]
impl Run for AwaitNodes {
    async fn run(&self, cx: &StepContext<'_>) -> Result<(), StepError> {
        let poll = cx.poll(cx.settings().node_timeout);
        loop {
            let nodes: Vec<Node> = nodes_of(cx, &self.nodes).await?;
            let ready = nodes.iter().filter(|node| node.is_ready()).count();
            if ready >= self.count as usize {
                return Ok(());
            }
            wait_for_more(cx, &poll, &self.nodes, &nodes, format!("{ready} of {} nodes are Ready", self.count)).await?;
        }
    }
}

/// Pauses, or once time is up fails with all that the kubelets, Auto Scaling and the consoles have to say.
pub(super) async fn wait_for_more(
    cx: &StepContext<'_>,
    poll: &Poll<'_>,
    group: &Nodes,
    nodes: &[Node],
    state: String,
) -> Result<(), StepError> {
    if !poll.is_over() {
        return poll.wait(state).await;
    }
    let unready = nodes.iter().filter(|node| !node.is_ready());
    let mut causes: Vec<String> =
        unready.map(|node| format!("{} is not Ready: {}", node.metadata.name, node.complaint())).collect();
    causes.extend(cx.send(&DiagnoseNodes(group.clone())).await?);
    let causes: String = causes.iter().map(|cause| format!("\n{cause}")).collect();
    Err(StepError::new(
        format!("only {state} in {}{causes}", group.generation),
        "mend the cause, then run the command again",
    ))
}
