/* Writes the log's lines to stderr, and counts those that it could not. Any thread may write; main's thread
 * detaches and flushes. */
#pragma once

#include <stdint.h>

/* Makes the line that stands for `dropped` missing ones. It is freed with g_free. */
typedef char *log_gap_line(uint64_t dropped);

/* Takes `line`, which ends with a newline. Until log_output_detach it waits for stderr, and so loses none. */
void log_output_write(char *line);

/* From now on, no thread that writes a line waits for a reader of stderr. */
void log_output_detach(log_gap_line *gap_line);

/* Waits for the queued lines, for as long as stderr takes them. Call it before the process ends. */
void log_output_flush(void);

uint64_t log_output_dropped(void);
