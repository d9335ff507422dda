import { z } from 'zod';

export const modelSetting = z.string().min(1).describe('the model, as a Hugging Face id or a checkpoint folder');
export const adapterSetting = z
  .string()
  .min(1)
  .optional()
  .describe('the folder of a PEFT LoRA adapter to put on the model, which is then by default its own base');
