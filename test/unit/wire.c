/* SPDX-License-Identifier: BSD-2-Clause */
#include <complex.h>
#include <rdma/fi_domain.h>

#include "harness.h"
#include "resil_wire.h"

TEST(connect_data_fits_infiniband_and_comes_back, .variants = 4)
{
	struct resil_cm_info sent = {7,	   4711,
				     128,  true,
				     999,  16384,
				     true, true,
				     true, false,
				     42,   &(struct resil_hello){.host = "n1"}},
			     got;
	unsigned char data[RESIL_CM_SIZE_MAX];
	bool is_request = _i % 2, has_room = _i / 2;
	size_t room = has_room ? RESIL_CM_SIZE_MAX : 55,
	       len = resil_cm_pack(&sent, is_request, room, data);

	MUST(len <= room);
	MUST(!resil_cm_unpack(data, len, is_request, &got));
	MUST(got.index == 7 && got.pid == 4711 && got.has_credits &&
	     got.is_resil && got.has_soft_keys && got.instance == 42);
	MUST_BE(got.listen_port, is_request ? 999 : 0);
	MUST(got.answers_probes && !got.is_contact);
	MUST_BE(got.hello && !memcmp(got.hello, sent.hello,
				     sizeof(struct resil_hello)),
		has_room);

	/* InfiniBand pads a plain peer's with zeroes. */
	memset(data + (is_request ? 24 : 16), 0, 32);
	MUST(!resil_cm_unpack(data, 56, is_request, &got) && !got.is_resil);
	MUST(resil_cm_unpack(data, 15, is_request, &got));
}

TEST(atomics_follow_the_manual)
{
	static const struct {
		enum fi_op op;
		int8_t compare, after;
	} cases[] = {
		{FI_MIN, 0, -3},	  {FI_MAX, 0, 100},
		{FI_SUM, 0, 97},	  {FI_PROD, 0, -44},
		{FI_LOR, 0, 1},		  {FI_LAND, 0, 1},
		{FI_BOR, 0, -3},	  {FI_BAND, 0, 100},
		{FI_LXOR, 0, 0},	  {FI_BXOR, 0, -103},
		{FI_ATOMIC_READ, 0, 100}, {FI_ATOMIC_WRITE, 0, -3},
		{FI_CSWAP, 100, -3},	  {FI_CSWAP, 99, 100},
		{FI_CSWAP_NE, 99, -3},	  {FI_CSWAP_LE, 100, -3},
		{FI_CSWAP_LT, 100, 100},  {FI_CSWAP_LT, 99, -3},
		{FI_CSWAP_GE, 99, 100},	  {FI_CSWAP_GT, 101, -3},
		{FI_MSWAP, 15, 109},
	};
	double complex number = 1 + 2 * I;
	int8_t target, before;
	int i;

	for (i = 0; i < COUNT(cases); i++) {
		target = 100;
		resil_atomic_apply(FI_INT8, cases[i].op, &target, &(int8_t){-3},
				   &cases[i].compare, &before, 1);
		MUST(before == 100 && target == cases[i].after);
	}
	resil_atomic_apply(FI_DOUBLE_COMPLEX, FI_PROD, &number,
			   &(double complex){3 * I}, NULL, NULL, 1);
	MUST(number == -6 + 3 * I);
	MUST(!resil_atomic_is_valid(RESIL_OP_ATOMIC, FI_FLOAT, FI_BOR));
	MUST(!resil_atomic_is_valid(RESIL_OP_FETCH, FI_INT8, FI_CSWAP));
}
