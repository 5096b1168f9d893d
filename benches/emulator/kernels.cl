// Kernels of the usual kinds, for benches/tools/emulator-speed. The last buffer of each is its result.

kernel void saxpy(global const float *x, global float *y) {
  size_t i = get_global_id(0);
  y[i] = fma(2.5f, x[i], y[i]);
}

kernel void stencil(global const float *in, global float *out) {
  int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0), height = get_global_size(1);
  float sum = 0;
  for (int dy = -1; dy <= 1; dy++)
    for (int dx = -1; dx <= 1; dx++)
      sum += in[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)];
  out[y * width + x] = sum * 0.125f;
}

kernel void matmul(global const float *a, global const float *b, global float *c) {
  local float left[16][16], right[16][16];
  int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1), n = get_global_size(0);
  float sum = 0;
  for (int tile = 0; tile < n; tile += 16) {
    left[y][x] = a[row * n + tile + x];
    right[y][x] = b[(tile + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; k++)
      sum = fma(left[y][k], right[k][x], sum);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
}

kernel void reduce(global const uint *in, global uint *out) {
  local uint partial[256];
  uint i = get_local_id(0);
  partial[i] = in[get_global_id(0)];
  for (uint step = 128; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < step)
      partial[i] += partial[i + step];
  }
  if (i == 0)
    out[get_group_id(0)] = partial[0];
}

kernel void histogram(global const uint *in, global uint *bins) {
  local uint counts[256];
  uint i = get_local_id(0);
  counts[i] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  uint word = in[get_global_id(0)] * 2654435761u;
  for (int byte = 0; byte < 4; byte++)
    atomic_inc(&counts[word >> 8 * byte & 255]);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&bins[i], counts[i]);
}

kernel void hash(global uint *state) {
  uint a = state[get_global_id(0)], b = 0x9e3779b9u, c = 0x7f4a7c15u, d = ~a;
  for (int round = 0; round < 64; round++) {
    a += b, d = rotate(d ^ a, 16u), c += d, b = rotate(b ^ c, 12u);
    a += b, d = rotate(d ^ a, 8u), c += d, b = rotate(b ^ c, 7u);
  }
  state[get_global_id(0)] = a ^ b ^ c ^ d;
}

kernel void mandelbrot(global uint *out) {
  float cx = get_global_id(0) * 0x1p-7f - 2, cy = get_global_id(1) * 0x1p-7f - 1, x = 0, y = 0;
  uint n = 0;
  for (; n < 200 && fma(x, x, y * y) < 4; n++) {
    float next = fma(x, x, fma(-y, y, cx));
    y = fma(2 * x, y, cy), x = next;
  }
  out[get_global_id(1) * get_global_size(0) + get_global_id(0)] = n;
}

kernel void transcendental(global const float *in, global float *out) {
  float x = in[get_global_id(0)] * 0x1p-18f + 1, sum = 0;
  for (int term = 1; term <= 8; term++)
    sum += exp(-x / term) * log(x + term) + sqrt(x * term);
  out[get_global_id(0)] = sum;
}
