/* These passes keep more values alive than an AVR has registers for, which costs 2% of its flash. */
#if defined(__AVR__) && defined(__OPTIMIZE_SIZE__) && !defined(__clang__)
#pragma GCC optimize("no-gcse", "no-move-loop-invariants", "no-split-wide-types")
#pragma GCC optimize("no-tree-dominator-opts", "no-tree-loop-im", "no-tree-fre")
#endif
@if bytecode

/* See interpret(). Define SLAYER_NO_BYTECODE where there is flash to spare, as a Mega has. */
#if defined(__AVR_HAVE_MUL__) && defined(__AVR_HAVE_JMP_CALL__) && defined(__AVR_2_BYTE_PC__)
#if !defined(SLAYER_NO_BYTECODE) && !defined(__clang__)
#define USES_BYTECODE
#endif
#endif
@end

#ifdef __AVR__
#define FIXED static const __attribute__((unused)) /* bytecode has its own copy */
#else
#define FIXED static const
#endif
