//! The properties by which processors differ.

bitflags::bitflags! {
    /// A target has one generation and any number of the rest.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Features: u64 {
        const GFX8 = 1;
        const GFX9 = 1 << 1;
        const GFX10 = 1 << 2;
        const GFX11 = 1 << 3;
        const GFX12 = 1 << 4;
        const GFX90A = 1 << 5;
        const GFX940 = 1 << 6;
        const GFX950 = 1 << 7;
        const GFX10_3 = 1 << 8;
        const MAD_MIX = 1 << 9;
        const FMA_MIX = 1 << 10;
        /// `v_fmac_f32` and `v_xnor_b32`.
        const DEEP_LEARNING = 1 << 11;
        const MAD_F32 = 1 << 12;
        /// The dot products of gfx906.
        const DOT = 1 << 13;
        /// `v_dot2c_f32_f16` and `v_dot4c_i32_i8`.
        const DOT_ACCUMULATE = 1 << 14;
        const GFX908 = 1 << 15;
        const SCALAR_FLOAT = 1 << 16;
        const TRANSCENDENTAL_HAZARD = 1 << 17;
        const WAVE64 = 1 << 18;
        const TRUE16 = 1 << 19;

        const GFX8_9 = Self::GFX8.bits() | Self::GFX9.bits();
        const GFX11_UP = Self::GFX11.bits() | Self::GFX12.bits();
        const GFX10_UP = Self::GFX10.bits() | Self::GFX11_UP.bits();
        const GFX9_UP = Self::GFX9.bits() | Self::GFX10_UP.bits();
        const GFX8_TO_10 = Self::GFX8_9.bits() | Self::GFX10.bits();
        const GFX8_TO_11 = Self::GFX8_TO_10.bits() | Self::GFX11.bits();
        const ANY = Self::GFX8.bits() | Self::GFX9_UP.bits();
    }
}
