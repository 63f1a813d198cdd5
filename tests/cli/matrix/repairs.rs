//! Each fault is confirmed at its line on a target that shows it, and its repaired twin is silent there.

use super::{causes, last, marked, matrix, sandbox};

/// The cell has gcc, unless `cell` names a compiler.
#[track_caller]
fn check(file: &str, cell: &str) {
    let sandbox = sandbox(&["matrix/repairs"]);
    let compiler = if cell.contains("--compiler") { "" } else { "--compiler gcc" };
    let arguments = format!("{file} --opt 0 {compiler} --target {cell}");
    let outcome = matrix(&sandbox, &arguments);
    assert_eq!(causes(&last(outcome.exits(1))), marked(&sandbox, file), "{outcome}");
    matrix(&sandbox, &format!("{arguments} --cflags -DREPAIRED --no-causes")).exits(0);
}

#[test]
fn a_misaligned_load_is_not_blamed_on_byte_order() {
    check("frame_length.c", "sparc64");
}

#[test]
fn a_crash_does_not_hide_a_second_cause() {
    check("odd_word.c", "sparc64");
}

#[test]
fn padding_is_found_at_the_member_that_matters() {
    check("log_record.c", "i686");
}

#[test]
fn bit_fields_are_packed_otherwise_on_windows() {
    check("status_flags.c", "windows");
}

#[test]
fn the_year_2038_is_told_from_file_offsets() {
    check("lease_end.c", "armhf");
    check("far_seek.c", "armhf");
}

#[test]
fn the_precision_of_long_double_is_a_cause() {
    check("thirds.c", "riscv64");
}

#[test]
fn a_real_that_its_integer_cannot_hold_is_a_cause() {
    check("phase_step.c", "s390x");
}

#[test]
fn a_shift_by_the_whole_width_is_a_cause() {
    check("low_mask.c", "armhf");
}

#[test]
fn the_width_of_wchar_t_is_a_cause() {
    check("title_length.c", "windows");
}

#[test]
fn ties_are_sorted_otherwise_by_another_library() {
    check("league_table.c", "musl");
}

#[test]
fn a_format_that_does_not_fit_gets_its_line() {
    check("byte_total.c", "i686");
    check("port_number.c", "s390x");
}

#[test]
fn bit_fields_over_a_word_get_their_line() {
    check("control_register.cpp", "sparc64");
}

#[test]
fn what_only_gcc_can_rewrite_is_shown_for_clang_too() {
    check("header_bits.c", "s390x --compiler clang");
}

#[test]
fn words_are_followed_into_a_function_that_takes_bytes() {
    check("block_sums.c", "s390x");
}

#[test]
fn a_long_in_memory_is_found_at_its_declaration() {
    check("word_block.c", "i686");
}

#[test]
fn an_access_beyond_an_array_is_a_cause() {
    check("digit_counts.c", "native --compiler clang");
}

#[test]
fn two_widths_in_one_struct_are_both_confirmed() {
    check("list_node.c", "i686");
}
