export { writeTemplate as init, type NewTask } from '../lib/searches/improve/template.js';
