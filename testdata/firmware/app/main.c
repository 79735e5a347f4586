#include "../drivers/board.h"
#include "app.h"
#include "wire.h"

ring_t ring;
struct board board = {.serial = 0x1042, .ch = {[0] = {.enabled = true, .cal = {1.0f, 0}, .pin = 3}}};

/* Nothing refers to this, so the linker drops it. */
sample_t bench_samples[1000];

static void record(uint8_t index)
{
    struct channel *channel = &board.ch[index];
    uint16_t raw = adc_read(channel->pin);
    sample_t sample = {.channel = index, .timestamp = ticks, .raw = raw, .valid = true};

    sample.value = (float)(raw + channel->cal.offset) * channel->cal.gain;
    channel->last[ticks & 1] = sample;
    if ((uint8_t)(ring.head + 1) == ring.tail) {
        ring.dropped++;
        log_write(LEVEL_ERROR, 12, "ring full");
        return;
    }
    ring.slots[ring.head] = sample;
    ring.head = (uint8_t)(ring.head + 1);
}

static void report(void)
{
    static struct wire_hdr header = {.version = 1, .length = sizeof(struct wire_reading)};
    const sample_t *sample = &ring.slots[ring.tail];
    struct wire_reading reading = {.channel = sample->channel, .value = sample->value, .crc = sample->raw};

    header.sent_at = ticks;
    link_send(&header, sizeof header);
    link_send(&reading, sizeof reading);
    ring.tail = (uint8_t)(ring.tail + 1);
}

int main(void)
{
    for (;;) {
        for (uint8_t index = 0; index < 4; index++)
            if (board.ch[index].enabled)
                record(index);
        if (ring.tail != ring.head)
            report();
        if (UART->status & UART_RECEIVED)
            shell_feed((char)UART->data);
    }
}
