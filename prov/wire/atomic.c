/* SPDX-License-Identifier: BSD-2-Clause */
/* The operations of fi_atomic(3). */
#include <rdma/fi_domain.h>
#include <string.h>

#include "resil_wire.h"

#define BIT(op) (1U << (op))
#define COMPLEX_OPS                                                  \
	(BIT(FI_SUM) | BIT(FI_PROD) | BIT(FI_LOR) | BIT(FI_LAND) |   \
	 BIT(FI_LXOR) | BIT(FI_ATOMIC_READ) | BIT(FI_ATOMIC_WRITE) | \
	 BIT(FI_CSWAP) | BIT(FI_CSWAP_NE))
#define REAL_OPS                                                      \
	(COMPLEX_OPS | BIT(FI_MIN) | BIT(FI_MAX) | BIT(FI_CSWAP_LE) | \
	 BIT(FI_CSWAP_LT) | BIT(FI_CSWAP_GE) | BIT(FI_CSWAP_GT))
#define INTEGER_OPS \
	(REAL_OPS | BIT(FI_BOR) | BIT(FI_BAND) | BIT(FI_BXOR) | BIT(FI_MSWAP))

#define LARGEST sizeof(long double _Complex)

/* In these, t is the target's value, v the operand and c the one to compare. */
/* clang-format off */
#define COMMON_CASES \
	case FI_LOR: t = t != 0 || v != 0; break; \
	case FI_LAND: t = t != 0 && v != 0; break; \
	case FI_LXOR: t = (t != 0) != (v != 0); break; \
	case FI_ATOMIC_WRITE: t = v; break; \
	case FI_CSWAP: t = c == t ? v : t; break; \
	case FI_CSWAP_NE: t = c != t ? v : t; break;

#define ORDERED_CASES \
	case FI_MIN: t = v < t ? v : t; break; \
	case FI_MAX: t = v > t ? v : t; break; \
	case FI_CSWAP_LE: t = c <= t ? v : t; break; \
	case FI_CSWAP_LT: t = c < t ? v : t; break; \
	case FI_CSWAP_GE: t = c >= t ? v : t; break; \
	case FI_CSWAP_GT: t = c > t ? v : t; break;

#define COMPLEX_CASES COMMON_CASES \
	case FI_SUM: t += v; break; \
	case FI_PROD: t *= v; break;

#define REAL_CASES COMPLEX_CASES ORDERED_CASES

#define INTEGER_CASES COMMON_CASES ORDERED_CASES \
	case FI_SUM: (void) __builtin_add_overflow(t, v, &t); break; \
	case FI_PROD: (void) __builtin_mul_overflow(t, v, &t); break; \
	case FI_BOR: t |= v; break; \
	case FI_BAND: t &= v; break; \
	case FI_BXOR: t ^= v; break; \
	case FI_MSWAP: t = (v & c) | (t & ~c); break;

#define TYPES(X) \
	X(FI_INT8, int8_t, INTEGER) \
	X(FI_UINT8, uint8_t, INTEGER) \
	X(FI_INT16, int16_t, INTEGER) \
	X(FI_UINT16, uint16_t, INTEGER) \
	X(FI_INT32, int32_t, INTEGER) \
	X(FI_UINT32, uint32_t, INTEGER) \
	X(FI_INT64, int64_t, INTEGER) \
	X(FI_UINT64, uint64_t, INTEGER) \
	X(FI_FLOAT, float, REAL) \
	X(FI_DOUBLE, double, REAL) \
	X(FI_LONG_DOUBLE, long double, REAL) \
	X(FI_FLOAT_COMPLEX, float _Complex, COMPLEX) \
	X(FI_DOUBLE_COMPLEX, double _Complex, COMPLEX) \
	X(FI_LONG_DOUBLE_COMPLEX, long double _Complex, COMPLEX)

/* None of the pointers need be aligned. */
#define DEFINE_COMBINE(name, type, kind) \
	static void combine_##name(unsigned int op, void *value, \
				   const void *operand, const void *compare) \
	{ \
		type t, v, c = 0; \
		\
		memcpy(&t, value, sizeof(t)); \
		memcpy(&v, operand, sizeof(v)); \
		if (compare) \
			memcpy(&c, compare, sizeof(c)); \
		switch (op) { \
		kind##_CASES \
		default: break; \
		} \
		memcpy(value, &t, sizeof(t)); \
	}
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-*): the operations are defined to narrow. */
TYPES(DEFINE_COMBINE)

#define DESCRIBE(name, type, kind) \
	[name] = {sizeof(type), kind##_OPS, combine_##name},

static const struct type {
	size_t size;
	unsigned int ops;
	void (*combine)(unsigned int op, void *value, const void *operand,
			const void *compare);
} types[] = {TYPES(DESCRIBE)};

size_t resil_atomic_size(unsigned int datatype)
{
	return datatype < RESIL_COUNT(types) ? types[datatype].size : 0;
}

bool resil_atomic_is_valid(enum resil_packet_op kind, unsigned int datatype,
			   unsigned int op)
{
	if (!resil_atomic_size(datatype) || op > FI_MSWAP ||
	    !(types[datatype].ops & BIT(op)))
		return false;
	if (kind == RESIL_OP_COMPARE)
		return op >= FI_CSWAP;
	return op < FI_CSWAP &&
	       (kind == RESIL_OP_FETCH || op != FI_ATOMIC_READ);
}

/* The processor's own atomics may be at work on the same word. */
#define APPLY_TO_WORD(word_type)                                              \
	do {                                                                  \
		__typeof__(word_type) *word = target, new;                    \
		word_type seen = __atomic_load_n(word, __ATOMIC_SEQ_CST);     \
                                                                              \
		do {                                                          \
			new = seen;                                           \
			if (operand)                                          \
				type->combine(op, &new, operand, compare);    \
		} while (new != seen &&                                       \
			 !__atomic_compare_exchange_n(word, &seen, new, true, \
						      __ATOMIC_SEQ_CST,       \
						      __ATOMIC_SEQ_CST));     \
		memcpy(old, &seen, sizeof(seen));                             \
	} while (0)

static void apply_one(const struct type *type, unsigned int op, void *target,
		      const void *operand, const void *compare, void *old)
{
	switch ((uintptr_t) target % type->size ? 0 : type->size) {
	case 1:
		APPLY_TO_WORD(uint8_t);
		break;
	case 2:
		APPLY_TO_WORD(uint16_t);
		break;
	case 4:
		APPLY_TO_WORD(uint32_t);
		break;
	case 8:
		APPLY_TO_WORD(uint64_t);
		break;
	default:
		memcpy(old, target, type->size);
		if (operand)
			type->combine(op, target, operand, compare);
	}
}

void resil_atomic_apply(unsigned int datatype, unsigned int op, void *target,
			const void *operands, const void *compare,
			void *results, size_t count)
{
	const struct type *type = &types[datatype];
	unsigned char unwanted[LARGEST];
	size_t at;

	for (at = 0; at < count * type->size; at += type->size)
		apply_one(type, op, (char *) target + at,
			  op == FI_ATOMIC_READ ? NULL :
						 (const char *) operands + at,
			  op >= FI_CSWAP ? (const char *) compare + at : NULL,
			  results ? (unsigned char *) results + at : unwanted);
}
