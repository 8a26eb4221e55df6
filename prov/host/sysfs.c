/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "sysfs.h"

struct resil_path resil_path_in(const char *folder, const char *format, ...)
{
	struct resil_path path;
	struct resil_text text = resil_text_on(path.text, sizeof(path.text));
	va_list args;

	resil_text_add(&text, "%s/", folder);
	va_start(args, format);
	resil_text_addv(&text, format, args);
	va_end(args);
	return path;
}

struct resil_attribute resil_attribute(const char *folder, const char *name)
{
	struct resil_path path = resil_path_in(folder, "%s", name);
	struct resil_attribute value;

	if (resil_read_file(path.text, value.text, sizeof(value.text)) < 0)
		value.text[0] = '\0';
	value.text[strcspn(value.text, "\n")] = '\0';
	return value;
}

long resil_attribute_number(const char *folder, const char *name,
			    long otherwise)
{
	struct resil_attribute value = resil_attribute(folder, name);
	char *end;
	long number = strtol(value.text, &end, 0);

	return end == value.text ? otherwise : number;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

int resil_each_entry(const char *folder,
		     int (*visit)(const char *name, void *arg), void *arg)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, is_visible, versionsort), i,
	    ret = 0;

	for (i = 0; i < count; i++) {
		if (!ret)
			ret = visit(entries[i]->d_name, arg);
		free(entries[i]);
	}
	if (count >= 0)
		free(entries);
	return ret;
}

void resil_read_locality(const char *folder, struct resil_port *port)
{
	/* Interleaved numbers make it long: 0,2,4,... */
	char list[4097];
	struct resil_span rest, range, first;
	unsigned low, high;

	if (resil_read_file(resil_path_in(folder, "device/local_cpulist").text,
			    list, sizeof(list)) < 0)
		list[0] = '\0';
	rest = resil_span_trim(resil_span_of(list));

	while (resil_span_next(&rest, ',', &range) &&
	       resil_span_next(&range, '-', &first) &&
	       resil_span_number(first, UINT16_MAX, &low)) {
		if (!range.ptr || !resil_span_number(range, UINT16_MAX, &high))
			high = low;
		for (; low <= high && low < CPU_SETSIZE; low++)
			CPU_SET(low, &port->local_cpus);
	}
}
