//! Every target on its seeds, and on some damaged copies of them.
#![cfg(test)]

use cloister_fuzz::{TARGETS, Target};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

#[test]
fn every_target_accepts_its_seeds_and_withstands_damage_to_them() {
    for Target { name, run, seeds } in TARGETS {
        let seeds = seeds();
        for (number, seed) in seeds.iter().enumerate() {
            assert!(run(seed).is_some(), "{name} refuses its seed {number}");
        }
        let change = (any::<Index>(), 0..4_usize, prop::collection::vec(any::<u8>(), 0..3));
        let damage = (select(seeds), prop::collection::vec(change, 1..4));
        let config = Config {
            cases: 100,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        };
        let outcome = TestRunner::new(config).run(&damage, |(mut input, changes)| {
            for (place, removed, added) in changes {
                let start = place.index(input.len() + 1);
                input.splice(start..input.len().min(start + removed), added);
            }
            run(&input);
            Ok(())
        });
        outcome.unwrap_or_else(|fault| panic!("{name}: {fault}"));
    }
}
