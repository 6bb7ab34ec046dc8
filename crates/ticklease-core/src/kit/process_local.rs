use once_cell::race::OnceBox;

/// A `static` of which each process has its own value. A forked child makes a new one, and neither
/// uses nor drops its parent's, whose locks may be held for ever there.
///
/// It never blocks. A `LazyLock` does, and in a child it would wait for a thread that is gone.
pub struct ProcessLocal<T>(OnceBox<Link<T>>);

struct Link<T> {
    pid: u32,
    value: T,
    child: ProcessLocal<T>,
}

impl<T> ProcessLocal<T> {
    /// One with no value yet.
    pub const fn new() -> Self {
        Self(OnceBox::new())
    }

    /// This process's value. Threads that race may each call `make`, and all get the same result.
    pub fn get_or_init(&self, make: impl Fn() -> T) -> &T {
        self.of(std::process::id(), make)
    }

    fn of(&self, pid: u32, make: impl Fn() -> T) -> &T {
        let mut next = self;
        loop {
            let link =
                next.0.get_or_init(|| Box::new(Link { pid, value: make(), child: Self::new() }));
            if link.pid == pid {
                return &link.value;
            }
            next = &link.child;
        }
    }
}

impl<T> Default for ProcessLocal<T> {
    fn default() -> Self {
        Self::new()
    }
}

#[cfg(test)]
mod tests {
    use super::ProcessLocal;

    #[test]
    fn each_process_keeps_a_value_of_its_own() {
        let local = ProcessLocal::new();
        let values = [(1, "parent"), (2, "child"), (2, "again")];
        let got = values.map(|(pid, value)| *local.of(pid, || value));
        assert_eq!(got, ["parent", "child", "child"]);
    }

    #[test]
    fn a_child_does_not_wait_for_a_value_that_its_parent_was_making() {
        let local = ProcessLocal::new();
        local.of(1, || {
            assert_eq!(*local.of(2, || "child"), "child");
            "parent"
        });
    }
}
