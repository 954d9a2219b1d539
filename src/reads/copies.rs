//! Passes what was read of a copy on to its source: of a subchart's `global`, of `import-values`,
//! and of what templates `set` or `merge` into the values. So the order of the two does not matter.

use super::data::{Data, Datum, GAP};
use super::keys::{ANY, KeyTree, Keys, Mark};
use super::memory::Memory;

/// How often reads are passed from copies to their sources, before those are taken as read whole.
const COPY_ROUNDS: usize = 5;

/// All marks, once what was read of each copy has been passed on to its source.
pub fn finish(mut memory: Memory) -> KeyTree {
    let copies = std::mem::take(&mut memory.copies);
    for round in 1.. {
        let at_start = memory.keys.changes;
        for (copy, source) in copies.iter().rev() {
            let before = memory.keys.changes;
            match memory.keys.same_as(*copy) {
                Some(same) => {
                    for key in same {
                        let model = memory.keys.tree(key);
                        read_like(&mut memory, source, &model);
                    }
                }
                None => memory.mark(source, Mark::Whole),
            }
            if round >= COPY_ROUNDS && memory.keys.changes != before {
                memory.mark(source, Mark::Whole);
            }
        }
        if round == 2 * COPY_ROUNDS {
            memory.give_up();
        }
        if memory.keys.changes == at_start || !memory.spend(1) {
            break;
        }
    }
    if !memory.spend(1) {
        memory.keys.mark(Keys::ROOT, Mark::Whole);
    }
    memory.keys.tree(Keys::ROOT)
}

/// Does with `data` what was done with another key.
fn read_like(memory: &mut Memory, data: &Data, model: &KeyTree) {
    for mark in [Mark::Tested, Mark::Whole, Mark::InTplContext] {
        if model.has(mark) {
            memory.mark(data, mark);
        }
    }
    for (name, child) in model.children().filter(|(_, child)| child.has(Mark::Read)) {
        let field = memory.field(data, if name == ANY { GAP } else { name });
        if memory.spend(1) && field.iter().any(|datum| *datum != Datum::Unknown) {
            read_like(memory, &field, child);
        }
    }
}
