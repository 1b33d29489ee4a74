//! Finds circles of dependencies, in linear time and without recursion.

/// For each node, the number of the circle that it is in, if it is in one. `edges[n]` are the nodes
/// that `n` waits for. Circles that touch count as one.
pub fn circles(edges: &[Vec<usize>]) -> Vec<Option<usize>> {
    let mut reversed = vec![Vec::new(); edges.len()];
    for (from, targets) in edges.iter().enumerate() {
        targets.iter().for_each(|&to| reversed[to].push(from));
    }
    // Kosaraju's algorithm: what reaches a node, taken latest finished first, is its component.
    let mut component = vec![None; edges.len()];
    for start in finishing_order(edges).into_iter().rev() {
        let mut stack = vec![start];
        while let Some(node) = stack.pop() {
            if component[node].is_none() {
                component[node] = Some(start);
                stack.extend(&reversed[node]);
            }
        }
    }
    let leads_back = |node: usize| edges[node].iter().any(|&to| component[to] == component[node]);
    (0..edges.len()).map(|node| component[node].filter(|_| leads_back(node))).collect()
}

fn finishing_order(edges: &[Vec<usize>]) -> Vec<usize> {
    let mut order = Vec::with_capacity(edges.len());
    let mut seen = vec![false; edges.len()];
    for start in 0..edges.len() {
        if std::mem::replace(&mut seen[start], true) {
            continue;
        }
        let mut stack = vec![(start, edges[start].iter())];
        while let Some((node, targets)) = stack.last_mut() {
            match targets.find(|&&to| !std::mem::replace(&mut seen[to], true)) {
                Some(&to) => stack.push((to, edges[to].iter())),
                None => {
                    order.push(*node);
                    stack.pop();
                }
            }
        }
    }
    order
}
