/* Written by `lenc export` for {{target}}, which replaces it on the next export.
 *
 * One lenc encoder with its model built in. It keeps its state in static memory and uses no heap.
 * Call its functions one at a time: from one thread, or from one interrupt.
 */
#ifndef LENC_H
#define LENC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The id that the packets carry. */
#define LENC_ENCODER_ID {{id}}u
/* Values in a row. */
#define LENC_CHANNELS {{channels}}
/* Their names, as an initialiser for an array of strings that ends with NULL. */
#define LENC_CHANNEL_NAMES { {{names}}NULL }
/* Rows per second that the model was trained for, or 0.0 if it does not say. */
#define LENC_RATE_HZ {{rate}}
/* Rows in a window. Most of the work is done in the push that completes one. */
#define LENC_WINDOW_ROWS {{window_rows}}
/* The most bytes in a packet. */
#define LENC_PACKET_BYTES {{packet_bytes}}
/* A transmit queue of this many bytes holds all the packets that one window can cause. */
#define LENC_BURST_BYTES {{burst_bytes}}

/* One value of one channel, in the units of the recording that the model was trained on. */
typedef {{sample}} lenc_sample;

/* Takes one packet, which is valid only during the call. Send its bytes as they are. If there is
 * no room for all of them, take none and return false: the packet is then dropped and counted. */
typedef bool (*lenc_packet_handler)(void *context, const uint8_t *packet, size_t length);

/* The next four functions return false, and do nothing, if a pointer other than `context` is NULL,
 * if the encoder has not been started, or if they are called from within the handler. */

/* Starts a stream. `boot` must differ from that of the stream before, even across a reset. */
bool lenc_start(uint8_t boot, lenc_packet_handler handler, void *context);

/* Takes any number of samples, channel after channel within each row. A row with a float that is
 * NaN or out of the encoder's range becomes a gap. */
bool lenc_push(const lenc_sample *samples, size_t count);

/* Leaves a gap of rows that the sensor did not deliver. A row pushed in part is the first. */
bool lenc_skip(size_t rows);

/* Sends every whole row pushed so far. Pushing can go on afterwards. */
bool lenc_flush(void);

/* Packets that the handler has refused since the start. Within the handler it gives 0. */
uint32_t lenc_dropped_packets(void);

#ifdef __cplusplus
}
#endif

#endif
