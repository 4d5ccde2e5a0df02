//! The lock and the manifest read back as they were written, whatever text they hold.

use proptest::collection::{btree_map, btree_set, vec};
use proptest::option;
use proptest::prelude::*;

use crate::adapt::{Disarm, Step};
use crate::model::{Digest, Grant, PackName};
use crate::project::{
    Choice, Lock, LockedPack, LockedUnit, Manifest, PackSpec, Revision, UnitKind, rewrite, tidy_path,
};
use crate::source::Source;
use crate::support::check;

const NAME: &str = "skills|[a-z]{5}|x[a-z .'#=\\[\\]é日]{0,6}x";
const TEXT: &str = "[a-z0-9.]{1,6}|(?s:.){0,12}";

fn source() -> Source {
    Source::Git("owner/repo".parse().unwrap())
}

fn revision() -> impl Strategy<Value = Revision> {
    let digest = || any::<[u8; 32]>().prop_map(Digest::from);
    let grants = prop::sample::subsequence(Grant::ALL.to_vec(), 0..=4);
    let skill = (NAME, option::of(TEXT), digest(), option::of(digest()), grants).prop_map(
        |(path, version, tree, copy, grants)| LockedUnit {
            kind: if path.len() % 2 == 0 { UnitKind::plugin() } else { UnitKind::Skill },
            entry: version.clone().filter(|_| path.len() % 2 == 0),
            version,
            base: copy,
            patch: copy,
            steps: [Step::Carry, Step::Rename].into_iter().take(grants.len()).collect(),
            copy,
            disarmed: Disarm::ALL.into_iter().take(grants.len()).map(|disarm| (disarm, tree)).collect(),
            unseen: grants.iter().copied().step_by(2).collect(),
            grants,
            ..LockedUnit::new(format!("a/{path}").parse().unwrap(), tree)
        },
    );
    let skills = btree_map(NAME.prop_map(|id| id.parse().unwrap()), skill, 0..4);
    (option::of(TEXT), "[0-9a-f]{40}", digest(), skills).prop_map(|(rev, commit, shared, units)| Revision {
        artifact: rev.is_none().then_some(shared),
        linked: rev.iter().cloned().collect(),
        tag: rev.clone().filter(|rev| rev.len() % 2 == 0),
        rev,
        commit: commit.parse().unwrap(),
        shared,
        builds: {
            // Only skills have builds.
            let mut skills = units.clone();
            skills.retain(|_, unit| !unit.is_plugin());
            skills.keys().take(2).map(|id: &crate::model::SkillId| (id.to_string(), skills.clone().into())).collect()
        },
        units: units.into(),
    })
}

#[test]
fn a_lock_reads_back_as_it_was_written() {
    let texts = || btree_set(TEXT, 0..3);
    let choice = (option::of(texts()), texts(), texts(), btree_map("[a-z./]{0,4}x", "[a-z]{5}", 0..3)).prop_map(
        |(skills, exclude, include, rename)| {
            let rename = rename.iter().map(|(from, to)| (tidy_path(from).to_owned(), to.parse().unwrap())).collect();
            Choice { skills, exclude, include, rename, ..Choice::default() }
        },
    );
    check(200, btree_map(NAME, (choice, revision(), vec(revision(), 0..2)), 0..3), |packs| {
        let mut lock = Lock::default();
        for (name, (choice, pin, kept)) in packs {
            let name: PackName = name.parse().unwrap();
            lock.packs.insert(name.clone(), LockedPack::new(&name, source(), choice, pin, kept));
        }
        let text = lock.render();
        for saved in [text.clone(), text.replace('\n', " \r\n")] {
            let read = Lock::parse(&saved).unwrap();
            assert_eq!(read.render(), text);
            for ((name, read), written) in read.packs.iter().zip(lock.packs.values()) {
                read.check_intact(name).unwrap();
                assert_eq!((&read.choice, &read.pin, &read.kept), (&written.choice, &written.pin, &written.kept));
            }
        }
    });
}

#[test]
fn a_manifest_reads_back_what_was_put_in_it_and_keeps_the_rest() {
    let before = "# Ours.\nagents = [] # none\n\n[packs.first]\ngit = \"owner/first\"\n";
    let patterns = || btree_set("[a-c]{1,2}(/[a-c])?|x[ \"'#é]{0,3}x", 0..12);
    let rename = btree_map("[a-c](/[a-c])?", "[a-z]{5}".prop_map(|id| id.parse().unwrap()), 0..3);
    let spec =
        (option::of(TEXT), option::of(patterns()), patterns(), rename).prop_map(|(label, skills, exclude, rename)| {
            PackSpec {
                label,
                choice: Choice { skills, exclude, rename, ..Choice::default() },
                ..PackSpec::new(source())
            }
        });
    check(200, (NAME, vec(spec, 1..4)), |(name, specs)| {
        let (first, name) = (Manifest::parse(before).unwrap(), name.parse::<PackName>().unwrap());
        let (mut text, mut old) = (before.to_owned(), first.clone());
        for spec in specs {
            let mut new = old.clone();
            new.packs.insert(name.clone(), spec);
            text = rewrite(&text, &old, &new).unwrap().unwrap_or(text);
            assert!(text.starts_with(before), "{text}");
            old = Manifest::parse(&text).unwrap();
            assert_eq!(old, new, "{text}");
        }
        assert_eq!(rewrite(&text, &old, &first).unwrap().unwrap(), before);
    });
}
