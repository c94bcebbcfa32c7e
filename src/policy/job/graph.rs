//! A job's nodes, as a graph: whether it is one, and which of them can start.

use crate::domain::{Fault, Node, NodeState, text};

pub fn check(nodes: &[Node]) -> Result<(), Fault> {
    let mut placed: Vec<&str> = Vec::new();
    for (at, node) in nodes.iter().enumerate() {
        if nodes[..at].iter().any(|other| other.id == node.id) {
            return Err(Fault::usage(format!("Two nodes have the id {:?}.", node.id)));
        }
        if let Some(unknown) = node.depends_on.iter().find(|id| nodes.iter().all(|other| other.id != **id)) {
            return Err(Fault::usage(format!("{:?} depends on {unknown:?}, and no node has that id.", node.id)));
        }
    }
    while let Some(node) = nodes
        .iter()
        .find(|node| !placed.contains(&&*node.id) && node.depends_on.iter().all(|id| placed.contains(&&**id)))
    {
        placed.push(&node.id);
    }
    let stuck: Vec<_> = nodes.iter().map(|node| node.id.as_str()).filter(|id| !placed.contains(id)).collect();
    if stuck.is_empty() {
        Ok(())
    } else {
        Err(Fault::usage(format!("{} wait for each other, in a cycle.", text::list(stuck))))
    }
}

fn awaited<'a>(nodes: &'a [Node], node: &'a Node) -> impl Iterator<Item = &'a Node> {
    nodes.iter().filter(|other| node.depends_on.contains(&other.id))
}

/// Skips all that wait for a node that has failed. Returns the places of those that can start, with `limit` at once.
pub fn advance(nodes: &mut [Node], limit: usize) -> Vec<usize> {
    let is_lost = |node: &Node| matches!(node.state, NodeState::Failed | NodeState::Skipped);
    while let Some(at) =
        nodes.iter().position(|node| node.state == NodeState::Queued && awaited(nodes, node).any(is_lost))
    {
        nodes[at].state = NodeState::Skipped;
    }
    let is_ready =
        |node: &Node| node.state == NodeState::Queued && awaited(nodes, node).all(|other| other.state == NodeState::Ok);
    let room = limit.saturating_sub(nodes.iter().filter(|node| node.state == NodeState::Running).count());
    (0..nodes.len()).filter(|at| is_ready(&nodes[*at])).take(room).collect()
}

/// Queues a node that has failed, and all that were skipped. Those that wait for another failure are skipped again.
pub fn retry(nodes: &mut [Node], name: &str) -> Result<u32, Fault> {
    let failed = nodes.iter().find(|node| (node.id == name || node.title == name) && node.state == NodeState::Failed);
    let Node { id, step, .. } =
        failed.ok_or_else(|| Fault::usage(format!("No node {name:?} has failed in that job.")))?.clone();
    for node in nodes.iter_mut().filter(|node| node.id == id || node.state == NodeState::Skipped) {
        (node.state, node.job) = (NodeState::Queued, None);
    }
    Ok(step)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is an id, and then those that it depends on.
    fn graph(words: &str) -> Vec<Node> {
        let node = |word: &str| Node {
            id: word[..1].into(),
            title: String::new(),
            goal: String::new(),
            depends_on: word[1..].chars().map(String::from).collect(),
            step: 1,
            state: NodeState::Queued,
            job: None,
        };
        words.split(' ').map(node).collect()
    }

    #[test]
    fn what_is_no_graph_is_named() {
        assert_eq!(check(&graph("dbc ba ca a")), Ok(()));
        for (words, why) in [("a a", "Two nodes"), ("a bx", "\"x\""), ("aa", "a wait"), ("a bc cb", "b and c wait")] {
            assert!(check(&graph(words)).unwrap_err().message.contains(why), "{words}");
        }
    }

    #[test]
    fn a_failure_skips_all_below_it_until_it_is_retried() {
        let mut nodes = graph("a ba ca ed dbc");
        assert_eq!(advance(&mut nodes, 4), [0]);
        nodes[0].state = NodeState::Ok;
        assert_eq!((advance(&mut nodes, 4), advance(&mut nodes, 1)), (vec![1, 2], vec![1]));
        nodes[1].state = NodeState::Failed;
        assert_eq!((advance(&mut nodes, 4), nodes[3].state), (vec![2], NodeState::Skipped));
        nodes[2].state = NodeState::Ok;
        assert!(retry(&mut nodes, "c").is_err() && retry(&mut nodes, "b").is_ok());
        assert_eq!((advance(&mut nodes, 4), nodes[3].state), (vec![1], NodeState::Queued));
    }
}
