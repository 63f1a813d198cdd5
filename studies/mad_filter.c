/* Decodes the first channel of an MP3 with libmad, to little-endian 32-bit samples: filter IN OUT. */
#include <stdio.h>

#include "frame.h"
#include "stream.h"
#include "synth.h"

static unsigned char bytes[1 << 20];
static struct mad_stream stream;
static struct mad_frame frame;
static struct mad_synth synth;

int main(int count, char **words)
{
    FILE *in, *out;
    if (count != 3 || !(in = fopen(words[1], "rb")) || !(out = fopen(words[2], "wb")))
        return 2;
    mad_stream_init(&stream);
    mad_frame_init(&frame);
    mad_synth_init(&synth);
    mad_stream_buffer(&stream, bytes, fread(bytes, 1, sizeof bytes, in));
    while (mad_frame_decode(&frame, &stream) == 0 || MAD_RECOVERABLE(stream.error)) {
        mad_synth_frame(&synth, &frame);
        for (int at = 0; at < synth.pcm.length; at++)
            for (int shift = 0; shift < 32; shift += 8)
                putc((unsigned)synth.pcm.samples[0][at] >> shift & 0xff, out);
    }
    return fclose(out) != 0;
}
