/* Read before each of glibc's math sources, in place of what its build system supplies. */
#define _GNU_SOURCE
#define __STDC_WANT_IEC_60559_TYPES_EXT__ 1
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <stddef.h>

/* No aliases and no symbol versions: each function has its internal name only. */
#define attribute_hidden
#define hidden_def(...)
#define strong_alias(...)
#define libm_alias_double(...)
#define libm_alias_double_narrow(...)
#define libm_alias_finite(...)
#define libm_alias_float(...)
#define LIBM_SVID_COMPAT 0

#define __set_errno(code) (errno = (code))

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "This shim is for little-endian machines."
#endif
#define LITTLE_ENDI 1
#define LOW_HALF 0
#define HIGH_HALF 1

/* Callers round to nearest already. */
#define SET_RESTORE_ROUND(mode)
#define SET_RESTORE_ROUND_53BIT(mode)
#define SET_RESTORE_ROUND_NOEX(mode)

/* The algorithm of fma needs another rounding mode and the inexact flag, so these are real. */
#define libc_feholdexcept feholdexcept
#define libc_fesetenv fesetenv
#define libc_fesetround fesetround
#define libc_fetestexcept fetestexcept
#define libc_feupdateenv feupdateenv
#define libc_feholdexcept_setround(saved, mode) (feholdexcept(saved), fesetround(mode))
#define libc_feupdateenv_test(saved, flags)                                                                  \
    ({                                                                                                       \
        int raised = fetestexcept(flags);                                                                    \
        feupdateenv(saved);                                                                                  \
        raised;                                                                                              \
    })

/* Calls between functions stay inside the archive. */
#define __ieee754_exp __exp
#define __ieee754_exp2 __exp2
#define __ieee754_log __log
#define __ieee754_pow __pow
#define __ldexp __scalbn
#define ceil __ceil
#define copysign __copysign
#define fabsf __builtin_fabsf
#define floor __floor
#define rint __rint
#define round __round
#define trunc __trunc
