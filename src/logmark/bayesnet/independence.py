"""The conditional independences that a graph implies: d-separation and Markov blankets."""

from logmark.bayesnet.dag import Dag


def d_separated(dag: Dag, first: set[int], second: set[int], given: set[int]) -> bool:
    """The Bayes-ball algorithm (Shachter, 1998), which visits each node at most twice.

    A ball from a child passes through an unobserved node in every direction, and stops at an observed one.
    A ball from a parent goes on down through an unobserved node, and bounces back up from an observed one.
    """
    families, children = dag.families, dag.children
    sent_up, sent_down = set(first), set(first)
    to_parents, to_children = list(first), list(first)
    while to_parents or to_children:
        while to_parents:
            for node in families[to_parents.pop()]:  # the node itself comes last, and changes nothing
                if node not in sent_up and node not in given:
                    if node in second:
                        return False
                    sent_up.add(node)
                    to_parents.append(node)
                    if node not in sent_down:
                        sent_down.add(node)
                        to_children.append(node)
        while to_children:
            for node in children[to_children.pop()]:
                if node not in sent_down:
                    if node in second:
                        return False
                    sent_down.add(node)
                    (to_parents if node in given else to_children).append(node)
    return True


def markov_blanket(dag: Dag, node: int) -> list[int]:
    """The other members of the families that hold a node, in the order of the nodes."""
    blanket = set(dag.families[node])
    for child in dag.children[node]:
        blanket.update(dag.families[child])
    blanket.remove(node)
    return sorted(blanket)
