import { z } from 'zod';

export const modelSetting = z.string().min(1).describe('the model, as a Hugging Face id or a checkpoint folder');
