/* SPDX-License-Identifier: BSD-2-Clause */
/* What the libFuzzer targets share. */
#ifndef FUZZ_H
#define FUZZ_H

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "resil_text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline struct resil_span span_of(const void *data, size_t size)
{
	return (struct resil_span){data, size};
}

/* A block of its own, so that a step past either end is caught. */
static inline void *copy_of(const void *data, size_t size)
{
	void *copy = malloc(size);

	assert(copy);
	return memcpy(copy, data, size);
}

/*
 * Flips the bits that the input's next bytes have.  Starting from a valid
 * message, a binary target needs no seeds.
 */
static inline void disturb(struct resil_span *input, void *message, size_t size)
{
	size_t i, len = RESIL_MIN(size, input->len);

	/* The analyzer cannot follow single bytes of a struct. */
	for (i = 0; i < len; i++)
		/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign) */
		((uint8_t *) message)[i] ^= (uint8_t) input->ptr[i];
	input->ptr += len;
	input->len -= len;
}

/* 0 once the input has run out. */
static inline uint8_t next_byte(struct resil_span *input)
{
	uint8_t byte = 0;

	disturb(input, &byte, 1);
	return byte;
}

#endif
