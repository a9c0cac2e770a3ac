//! Protobuf for gRPC, with buffers that start small: a controller keeps a call open for each of thousands of nodes.

use prost::Message;
use std::marker::PhantomData;
use tonic::codec::{BufferSettings, Codec};
use tonic_prost::{ProstCodec, ProstDecoder, ProstEncoder};

/// Room for a heartbeat. A buffer grows with the messages that it has to hold.
const FIRST_BYTES: usize = 256;
/// Messages that are ready together leave together, up to this size.
const BATCH_BYTES: usize = 32 << 10;

pub struct LeanCodec<Out, In>(PhantomData<(Out, In)>);

impl<Out, In> Default for LeanCodec<Out, In> {
    fn default() -> Self {
        LeanCodec(PhantomData)
    }
}

impl<Out: Message + 'static, In: Message + Default + 'static> Codec for LeanCodec<Out, In> {
    type Encode = Out;
    type Decode = In;
    type Encoder = ProstEncoder<Out>;
    type Decoder = ProstDecoder<In>;

    fn encoder(&mut self) -> Self::Encoder {
        ProstCodec::<Out, In>::raw_encoder(BufferSettings::new(FIRST_BYTES, BATCH_BYTES))
    }

    fn decoder(&mut self) -> Self::Decoder {
        ProstCodec::<Out, In>::raw_decoder(BufferSettings::new(FIRST_BYTES, BATCH_BYTES))
    }
}
