//! The resident size, for memory that no counted allocator sees.

use std::fs;

/// In bytes; 0 where the system does not say.
pub(super) fn size(include_children: bool) -> u64 {
    let own = memory_stats::memory_stats().map_or(0, |it| it.physical_mem as u64);
    own + if include_children { of_descendants() } else { 0 }
}

/// Linux only. Its `children` files are optional, so this looks at every process.
fn of_descendants() -> u64 {
    let field = |status: &str, name: &str| -> Option<u64> {
        let value = status.lines().find_map(|line| line.strip_prefix(name))?;
        value.split_whitespace().next()?.parse().ok()
    };
    let process = |entry: fs::DirEntry| {
        let id: u64 = entry.file_name().to_str()?.parse().ok()?;
        // A process's name may be any bytes.
        let status = fs::read(entry.path().join("status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        Some((id, field(&status, "PPid:")?, field(&status, "VmRSS:").unwrap_or(0) * 1024))
    };
    let mut others: Vec<_> =
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(process).collect();
    let (mut parents, mut sum) = (vec![u64::from(std::process::id())], 0);
    while let Some(parent) = parents.pop() {
        for (child, _, size) in others.extract_if(.., |&mut (_, of, _)| of == parent) {
            parents.push(child);
            sum += size;
        }
    }
    sum
}
