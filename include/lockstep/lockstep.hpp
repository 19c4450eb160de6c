// The whole API but the file readers, which are in lockstep/io.hpp and a library of their own.
#pragma once

#include "lockstep/context.hpp"
#include "lockstep/cp.hpp"
#include "lockstep/data.hpp"
#include "lockstep/error.hpp"
#include "lockstep/gan.hpp"
#include "lockstep/gbdt.hpp"
#include "lockstep/glm.hpp"
#include "lockstep/gmm.hpp"
#include "lockstep/gru.hpp"
#include "lockstep/model_file.hpp"
#include "lockstep/predictor.hpp"
#include "lockstep/svm.hpp"
