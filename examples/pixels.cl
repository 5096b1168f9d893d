// Arithmetic on packed pixels, for the walk-throughs of the manual.

unsigned swap_red_blue(unsigned pixel) {
    return (pixel & 0xff00ff00) | (pixel >> 16 & 0xff) | (pixel & 0xff) << 16;
}

unsigned average(unsigned a, unsigned b) {
    return (a & b) + (((a ^ b) & 0xfefefefe) >> 1);
}

unsigned keep_alpha(unsigned colour, unsigned background) {
    return (colour & 0x00ffffff) | (background & 0xff000000);
}

kernel void fade(global unsigned *row, global const unsigned *other, int width) {
    for (int x = __builtin_amdgcn_workitem_id_x(); x < width; x += 64)
        row[x] = average(row[x], other[x]);
}
