//! The pure parts: the choice of targets, helmfile's words, and the schedule.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use super::helmfile::complaint;
use super::schedule::{Next, Schedule, Tie};
use super::source::choose;

#[test]
fn targets_run_in_the_order_that_they_are_asked_for() {
    let names = ["dev", "prod-eu", "prod-us"].map(String::from);
    let chosen = |names: &[String], patterns: &str| {
        let patterns = Vec::from_iter(patterns.split_whitespace().map(String::from));
        choose(names, &patterns).map_or_else(|error| error.0[0].message.clone(), |it| it.join(" "))
    };
    assert_eq!(chosen(&names, "prod-us dev prod-*"), "prod-us dev prod-eu");
    assert_eq!(chosen(&names[..1], ""), "dev");
    assert_eq!(chosen(&names, ""), "there are several targets: dev, prod-eu, prod-us");
    assert_eq!(chosen(&names, "dev qa"), "no target matches `qa`");
}

#[test]
fn a_complaint_is_that_of_the_program_that_failed() {
    let of_helm = "Upgrading release=a\nin -: command \"helm\" exited with non-zero status:\n\nARGS:\n  0: helm\n\n\
        STDERR:\n  level=WARN msg=x\n  Error: it broke\n\n  badly\n\nCOMBINED OUTPUT:\n  NOTES: a password\n";
    assert_eq!(complaint(of_helm), "Error: it broke\nbadly");
    assert_eq!(complaint("Upgrading release=a\nin -: no such file\n"), "in -: no such file");
    assert_eq!(complaint("killed\n"), "killed");
}

/// Edges run either way, so some close cycles. Each task takes `duration` turns, and may fail.
#[test]
fn a_task_starts_as_soon_as_all_that_it_waits_for_has_ended_well() {
    /// The earlier step, the later, and whether that needs it.
    type Edge = (usize, usize, bool);
    const STEPS: usize = 9;
    let tasks = vec((1..5usize, proptest::bool::weighted(0.85)), STEPS);
    let edges = vec((0..STEPS, 0..STEPS, any::<bool>()), 0..20);
    let check = |(tasks, edges): (Vec<(usize, bool)>, Vec<Edge>)| {
        let (mut schedule, mut kept) = (Schedule::default(), Vec::<Edge>::new());
        (0..STEPS).for_each(|task| _ = schedule.add_step(vec![task]));
        for (earlier, later, is_need) in edges {
            schedule.order(earlier, later, if is_need { Tie::Needs } else { Tie::Turn });
            let mut reached = vec![later];
            for _ in 0..STEPS {
                let next = kept
                    .iter()
                    .filter(|edge| reached.contains(&edge.0) && !reached.contains(&edge.1));
                reached.extend(Vec::from_iter(next.map(|edge| edge.1)));
            }
            kept.extend((!reached.contains(&earlier)).then_some((earlier, later, is_need)));
        }
        // By task: when it started, when it ended, and whether it ran.
        let mut times = [None::<(usize, usize, bool)>; STEPS];
        let mut execution = schedule.start(STEPS);
        for now in 0..=STEPS * 5 {
            let ending =
                (0..STEPS).filter(|task| times[*task].is_some_and(|it| it.2 && it.1 == now));
            ending.for_each(|task| execution.end(task, tasks[task].1));
            while let Some(next) = execution.next() {
                let (task, time) = match next {
                    Next::Start(task) => (task, (now, now + tasks[task].0, true)),
                    Next::Skip { task, .. } => (task, (now, now, false)),
                };
                prop_assert!(times[task].replace(time).is_none());
            }
        }
        let times = times.map(Option::unwrap);
        for (task, (start, _, has_run)) in times.into_iter().enumerate() {
            let before = || kept.iter().filter(|edge| edge.1 == task);
            prop_assert_eq!(start, before().map(|edge| times[edge.0].1).max().unwrap_or(0));
            prop_assert_eq!(
                has_run,
                before().all(|edge| !edge.2 || (times[edge.0].2 && tasks[edge.0].1))
            );
        }
        Ok(())
    };
    TestRunner::deterministic().run(&(tasks, edges), check).unwrap();
}

#[test]
fn releases_that_wait_for_each_other_start_together_whatever_the_limit() {
    let mut schedule = Schedule::default();
    for tasks in [vec![0, 1], vec![2]] {
        schedule.add_step(tasks);
    }
    let mut execution = schedule.start(1);
    assert_eq!(
        [(); 3].map(|()| execution.next()),
        [Some(Next::Start(0)), Some(Next::Start(1)), None]
    );
    execution.end(0, true);
    assert_eq!(execution.next(), None);
    execution.end(1, false);
    assert_eq!(execution.next(), Some(Next::Start(2)));
}
