/* What goes over the serial link. The host reads the same bytes. */
#pragma once
#include <stddef.h>
#include <stdint.h>

struct wire_hdr {
    uint8_t version : 4;
    uint8_t kind : 4;
    uint8_t flags;
    uint16_t length;
    unsigned long sent_at;
};

struct __attribute__((packed)) wire_reading {
    uint8_t channel;
    float value;
    uint16_t crc;
};

void link_send(const void *bytes, size_t length);
