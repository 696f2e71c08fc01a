//! Workers on nodes that are being drained, and the disruption budget.

use insta::assert_snapshot;
use k8s_openapi::api::core::v1::Node;
use rtq_operator::observed::NodeState;
use serde_json::json;

use crate::scene::{Scene, ago, make_unschedulable};

const EKS: &str = "eks.amazonaws.com/nodegroup";

fn drain(scene: &mut Scene, worker: &str) {
    scene.worker(worker).pod.node.as_mut().unwrap().is_draining = true;
}

fn draining() -> Scene {
    let mut scene = Scene::running();
    drain(&mut scene, "b");
    scene
}

#[test]
fn a_cordon_and_the_autoscalers_taints_announce_a_drain_but_other_taints_do_not() {
    let taint = |key| json!({"taints": [{"key": key, "effect": "NoSchedule"}]});
    let eks = |value| json!({"taints": [{"key": EKS, "value": value, "effect": "NoSchedule"}]});
    for (spec, is_draining) in [
        (eks("unschedulable"), true),
        (eks("streaming"), false),
        (json!({"unschedulable": true}), true),
        (taint("karpenter.sh/disrupted"), true),
        (taint("ToBeDeletedByClusterAutoscaler"), true),
        (taint("dedicated"), false),
        (json!({}), false),
    ] {
        let node: Node = serde_json::from_value(json!({"spec": spec})).unwrap();
        assert_eq!(
            NodeState::read(&node, |_| false).is_draining,
            is_draining,
            "{spec}"
        );
    }
}

#[test]
fn a_worker_leaves_only_when_its_replacement_is_up() {
    let mut scene = draining();
    assert_snapshot!(scene.outcome(), @"
    create surge pods [1]
    Running, Ready: Running
    ");
    scene.add_starting_worker("c", 1);
    assert_snapshot!(scene.outcome(), @"Running, Ready: Running");
    scene.worker("c").pod.container.ready = true;
    assert_snapshot!(scene.outcome(), @"
    move b off node-b
    Running, Ready: Running
    ");
    scene.worker("b").pod.deleted_by = Some(ago(-30));
    assert_snapshot!(scene.outcome(), @"
    write the new roster, stop: false, to a, c
    Recovering, Reconciling: Recovering
    ");
}

#[test]
fn several_workers_leave_in_one_switch() {
    let mut scene = draining();
    drain(&mut scene, "a");
    scene.add_worker("c", 0);
    scene.add_starting_worker("d", 1);
    assert_snapshot!(scene.outcome(), @"Running, Ready: Running");
    scene.worker("d").pod.container.ready = true;
    assert_snapshot!(scene.outcome(), @"
    move a off node-a
    move b off node-b
    Running, Ready: Running
    ");
}

#[test]
fn a_worker_with_nowhere_to_go_stays_and_its_surge_pod_goes_when_the_drain_is_called_off() {
    let mut scene = draining();
    make_unschedulable(&mut scene.add_starting_worker("c", 1).pod);
    scene.observed.now = ago(-3600);
    assert_snapshot!(scene.outcome(), @"Running, Ready: Running");
    assert_snapshot!(scene.status().conditions[4].message, @"Worker b stays on node node-b, which is being drained, until its replacement starts. No node can take the pod.");

    scene.worker("b").pod.node.as_mut().unwrap().is_draining = false;
    assert_snapshot!(scene.outcome(), @"
    delete c
    Running, Ready: Running
    ");
}

#[test]
fn a_worker_goes_first_if_it_holds_the_quota_or_a_volume_that_its_surge_pod_needs() {
    let mut scene = draining();
    scene.observed.is_quota_full = true;
    assert!(scene.outcome().starts_with("move b"));

    let mut scene = draining();
    scene.add_starting_worker("c", 1);
    scene.observed.now = ago(-121);
    assert_snapshot!(scene.outcome(), @"Running, Ready: Running");
    let template = &mut scene.observed.revisions[0].revision.template;
    let claim = json!([{"name": "state", "persistentVolumeClaim": {"claimName": "state"}}]);
    template.spec.as_mut().unwrap().volumes = serde_json::from_value(claim).unwrap();
    assert!(scene.outcome().starts_with("move b"));
}

#[test]
fn a_restart_does_not_stop_workers_whose_room_no_successor_could_have() {
    let mut scene = draining();
    drain(&mut scene, "a");
    scene.query.metadata.annotations = Some([("rtq.dev/restart".into(), "once".into())].into());
    for (name, index) in [("c", 0), ("d", 1)] {
        make_unschedulable(&mut scene.add_starting_worker(name, index).pod);
    }
    scene.observed.now = ago(-3600);
    assert_snapshot!(scene.outcome(), @"Running, Reconciling: Unschedulable");
}

#[test]
fn a_surge_pod_whose_own_node_is_drained_is_not_switched_to() {
    let mut scene = draining();
    scene.add_worker("c", 1);
    drain(&mut scene, "c");
    assert_snapshot!(scene.outcome(), @"
    delete c
    Running, Ready: Running
    ");
}

#[test]
fn workers_that_tolerate_the_taint_stay_and_have_no_budget() {
    let mut scene = draining();
    let template = &mut scene.observed.revisions[0].revision.template;
    template.spec.as_mut().unwrap().tolerations =
        serde_json::from_value(json!([{"operator": "Exists"}])).unwrap();
    assert_snapshot!(scene.outcome(), @"
    set the budget to None
    Running, Ready: Running
    ");
}

#[test]
fn the_budget_follows_the_count_of_workers_and_goes_with_them() {
    let mut scene = Scene::running();
    for stale in [None, Some(3)] {
        scene.observed.budget = stale;
        assert!(scene.outcome().starts_with("set the budget to Some(2)"));
    }
    scene.edit("suspend", json!(true));
    scene.observed.workers.clear();
    assert_snapshot!(scene.outcome(), @"
    set the budget to None
    Suspended, Ready: Suspended
    ");
}

#[test]
fn a_toleration_of_the_users_own_eks_node_group_does_not_keep_a_worker_on_its_node() {
    for (value, action) in [
        ("streaming", "create surge pods [1]"),
        ("unschedulable", "set the budget to None"),
    ] {
        let mut scene = draining();
        let template = &mut scene.observed.revisions[0].revision.template;
        template.spec.as_mut().unwrap().tolerations =
            serde_json::from_value(json!([{"key": EKS, "value": value}])).unwrap();
        assert!(scene.outcome().starts_with(action), "{value}");
    }
}

#[test]
fn a_query_that_allows_eviction_has_no_budget_and_still_leaves_a_drained_node() {
    let mut scene = draining();
    scene.observed.revisions[0].revision.config["spec"]["pod"] = json!({"allowEviction": true});
    assert_snapshot!(scene.outcome(), @"
    create surge pods [1]
    set the budget to None
    Running, Ready: Running
    ");
}
