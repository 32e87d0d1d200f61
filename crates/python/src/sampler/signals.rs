//! The two timers: a tick for every millisecond or so of user CPU time, and a second look shortly
//! after a tick. Both signal the thread that is running, and no thread is started.

#![expect(unsafe_code, reason = "it installs a signal handler, and sets timers")]

use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr};

use super::sample;

/// Fewer programs use it than `SIGPROF`. A tick seldom meets a system call, but a second look may.
pub(super) const SIGNAL: c_int = libc::SIGVTALRM;
/// The kernel rounds it up to its own tick.
const TICK_MICROSECONDS: libc::suseconds_t = 1000;
/// Long enough for the thread to leave the handler and go round a hot loop.
const SECOND_LOOK_NANOSECONDS: std::ffi::c_long = 25_000;
const NO_TIMER: c_int = -1;

static SECOND_LOOK: AtomicI32 = AtomicI32::new(NO_TIMER);

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

pub(super) fn install() {
    // SAFETY: All zeros is a valid action, and the handler makes only system calls.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = handle as Handler as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        libc::sigaction(SIGNAL, &action, ptr::null_mut());
    }
}

/// Starts or stops the ticks. It does neither, and says so, if the program has taken the signal.
pub(super) fn run(on: bool) -> bool {
    let period = libc::timeval { tv_sec: 0, tv_usec: if on { TICK_MICROSECONDS } else { 0 } };
    let timer = libc::itimerval { it_interval: period, it_value: period };
    // SAFETY: The arguments are valid, and all zeros is a valid action.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(SIGNAL, ptr::null(), &mut action);
        if action.sa_sigaction != handle as Handler as usize {
            return false;
        }
        libc::syscall(libc::SYS_setitimer, libc::ITIMER_VIRTUAL, &timer, ptr::null::<c_void>());
    }
    replace_timer(NO_TIMER);
    true
}

/// Whether the ticks are running. The program may have set that timer for itself.
pub(super) fn is_running() -> bool {
    // SAFETY: All zeros is a valid timer, which the call overwrites.
    let timer = unsafe {
        let mut timer: libc::itimerval = mem::zeroed();
        libc::syscall(libc::SYS_getitimer, libc::ITIMER_VIRTUAL, &raw mut timer);
        timer
    };
    (timer.it_interval.tv_sec, timer.it_interval.tv_usec) == (0, TICK_MICROSECONDS)
}

/// Has this thread call `look_again` with `note` in a moment.
fn ask_for_second_look(note: usize) {
    let zero = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    let it_value = libc::timespec { tv_nsec: SECOND_LOOK_NANOSECONDS, ..zero };
    let (once, mut timer) = (libc::itimerspec { it_interval: zero, it_value }, NO_TIMER);
    // SAFETY: The arguments are valid. libc's own wrappers may allocate, which a handler must not.
    unsafe {
        let mut event: libc::sigevent = mem::zeroed();
        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, SIGNAL);
        event.sigev_notify_thread_id = libc::syscall(libc::SYS_gettid) as c_int;
        event.sigev_value.sival_ptr = ptr::without_provenance_mut(note);
        if libc::syscall(libc::SYS_timer_create, libc::CLOCK_MONOTONIC, &event, &mut timer) == 0 {
            replace_timer(timer);
            libc::syscall(libc::SYS_timer_settime, timer, 0, &once, ptr::null::<c_void>());
        }
    }
}

/// Two threads may race here. That drops one sample.
fn replace_timer(new: c_int) {
    let old = SECOND_LOOK.swap(new, Relaxed);
    if old != NO_TIMER {
        // SAFETY: It takes no pointer, and the timer is ours.
        unsafe { libc::syscall(libc::SYS_timer_delete, old) };
    }
}

extern "C" fn handle(_: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: The kernel passes valid information, and each thread has an `errno`.
    unsafe {
        let errno = *libc::__errno_location();
        if (*info).si_code == libc::SI_TIMER {
            sample::look_again((*info).si_value().sival_ptr.addr());
        } else if let Some(note) = sample::tick() {
            ask_for_second_look(note);
        }
        *libc::__errno_location() = errno;
    }
}
