/* Encodes a raw sound with libgsm, through toast's own readers: filter l|u IN OUT. */
#include <stdio.h>

#include "gsm.h"

FILE *in, *out;
int linear_input(gsm_signal *), ulaw_input(gsm_signal *);

int main(int count, char **words)
{
    if (count != 4 || !(in = fopen(words[2], "rb")) || !(out = fopen(words[3], "wb")))
        return 2;
    gsm coder = gsm_create();
    gsm_signal samples[160];
    gsm_frame frame;
    while ((words[1][0] == 'l' ? linear_input : ulaw_input)(samples) == 160) {
        gsm_encode(coder, samples, frame);
        fwrite(frame, sizeof frame, 1, out);
    }
    return fclose(out) != 0;
}
